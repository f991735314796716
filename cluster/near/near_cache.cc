// Joins the three parts: the router picks a Server, and Copies stands in front.
#include "slabcache/near_cache.h"

#include <libmemcached/memcached.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cluster/near/copies.h"
#include "cluster/near/protocol.h"
#include "cluster/near/server.h"
#include "slabcache/cache.h"
#include "slabcache/routing.h"
#include "slabcache/slabcache.h"
#include "slabcache/status.h"

namespace slabcache {
namespace {

using internal::Expiration;
using internal::Resend;

// The same for every process that shares the local cache, in any container.
class CacheClock : public Clock {
 public:
  explicit CacheClock(slabcache_t* cache) : cache_(cache) {}

  Duration Now() noexcept override {
    int64_t now_ms = 0;
    slabcache_get_time(cache_, &now_ms);
    return Duration(now_ms);
  }

 private:
  slabcache_t* cache_;
};

Status CheckOptions(const NearOptions& options) {
  if (options.staleness <= Duration::zero()) {
    return {SLABCACHE_INVALID_ARGUMENT,
            "staleness must be set, to 1 ms or more"};
  }
  if (options.timeout <= Duration::zero() ||
      options.timeout > std::chrono::hours(1)) {
    return {SLABCACHE_INVALID_ARGUMENT, "timeout must be from 1 ms to 1 hour"};
  }
  if (options.retry_delay < Duration::zero()) {
    return {SLABCACHE_INVALID_ARGUMENT, "retry_delay must not be negative"};
  }
  return {};
}

}  // namespace

class NearCache::State {
 public:
  State(Cache local, Router router, const NearOptions& options)
      : cache_clock_(local.handle()),
        options_(options),
        router_(std::move(router)),
        copies_(std::move(local), options.staleness,
                options.clock != nullptr ? *options.clock : cache_clock_) {
    if (options_.clock == nullptr) options_.clock = &cache_clock_;
    for (const Node& node : router_.nodes()) {
      servers_.emplace_back(node, options_);
    }
  }

  const Cache& local() const { return copies_.local(); }
  const Router& router() const { return router_; }

  Result<Item> Get(std::string_view key) {
    if (Status status = internal::CheckKey(key); !status) return status;
    return copies_.Get(key, [&]() -> Result<Item> {
      Result<internal::ItemsByKey> found = Fetch(ServerOf(key), {&key, 1});
      if (!found) {
        return Status(SLABCACHE_NOT_FOUND,
                      std::string(found.status().message()));
      }
      const auto item = found->find(key);
      if (item == found->end()) return Status(SLABCACHE_NOT_FOUND);
      return std::move(item->second);
    });
  }

  Result<std::vector<std::optional<Item>>> GetMany(
      std::span<const std::string_view> keys) {
    for (const std::string_view key : keys) {
      if (Status status = internal::CheckKey(key); !status) return status;
    }
    std::vector<std::optional<Item>> items(keys.size());
    // A key that is repeated is read for its first place, and copied from
    // there.
    std::unordered_map<std::string_view, size_t> first_places;
    std::vector<std::vector<Slot>> slots_by_server(servers_.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!first_places.emplace(keys[i], i).second) continue;
      slots_by_server[router_.Route(keys[i]).index].push_back(
          {keys[i], &items[i]});
    }
    for (size_t server = 0; server < servers_.size(); ++server) {
      Fill(servers_[server], slots_by_server[server]);
    }
    for (size_t i = 0; i < keys.size(); ++i) {
      if (const size_t first = first_places[keys[i]]; first != i) {
        items[i] = items[first];
      }
    }
    return items;
  }

  // The copy goes whatever the outcome: a refusal hints that it is stale, and a
  // write that failed may have been run.
  Status Write(std::string_view key, Duration ttl, Resend resend,
               internal::Server::Request request) {
    if (Status status = internal::CheckKey(key); !status) return status;
    Status status = ServerOf(key).Call(resend, request);
    copies_.Invalidate(key, ttl);
    return status;
  }

  template <typename Command, typename... Rest>
  Status Store(Command command, Resend resend, std::string_view key,
               std::string_view value, Attributes attributes, Rest... rest) {
    if (!attributes.tags.empty() || attributes.stale.count() != 0) {
      return {SLABCACHE_INVALID_ARGUMENT,
              "memcached has no tags and no stale periods"};
    }
    if (Status status = internal::CheckValue(value); !status) return status;
    return Write(key, attributes.ttl, resend, [&](memcached_st* client) {
      return command(client, key.data(), key.size(), value.data(), value.size(),
                     Expiration(attributes.ttl), attributes.flags, rest...);
    });
  }

  // Only the _by_key forms take a 64-bit delta.
  Result<uint64_t> Count(decltype(memcached_increment_by_key)* command,
                         std::string_view key, uint64_t delta) {
    uint64_t number = 0;
    Status status =
        Write(key, kForever, Resend::kNever, [&](memcached_st* client) {
          return command(client, key.data(), key.size(), key.data(), key.size(),
                         delta, &number);
        });
    if (!status) return status;
    return number;
  }

 private:
  // A key of a multi-get, and where its item goes.
  struct Slot {
    std::string_view key;
    std::optional<Item>* item;
    internal::Copies::Read read;
  };

  static Result<internal::ItemsByKey> Fetch(
      internal::Server& server, std::span<const std::string_view> keys) {
    internal::ItemsByKey found;
    Status status = server.Call(Resend::kSafe, [&](memcached_st* client) {
      return internal::Gets(client, keys, found);
    });
    if (!status) return status;
    return found;
  }

  // Serves one server's keys from their copies, and fetches the rest together.
  void Fill(internal::Server& server, std::span<Slot> slots) {
    std::vector<std::string_view> wanted;
    for (Slot& slot : slots) {
      slot.read = copies_.Begin(slot.key);
      *slot.item = std::move(slot.read.copy);
      if (!*slot.item) wanted.push_back(slot.key);
    }
    if (wanted.empty()) return;
    Result<internal::ItemsByKey> found = Fetch(server, wanted);
    for (const auto& [key, item, read] : slots) {
      if (*item) continue;
      if (found && found->contains(key))
        *item = std::move(found->find(key)->second);
      copies_.Finish(key, read, *item ? &**item : nullptr);
    }
  }

  internal::Server& ServerOf(std::string_view key) {
    return servers_[router_.Route(key).index];
  }

  CacheClock cache_clock_;
  NearOptions options_;
  const Router router_;
  internal::Copies copies_;
  std::deque<internal::Server> servers_;
};

Result<NearCache> NearCache::Open(Cache local,
                                  const std::vector<std::string>& servers,
                                  const NearOptions& options) {
  if (Status status = CheckOptions(options); !status) return status;
  if (Status status = internal::CheckClientVersion(); !status) return status;
  Result<Router> router = Router::Open(servers, options.routing);
  if (!router) return router.status();
  return NearCache(
      std::make_unique<State>(std::move(local), *std::move(router), options));
}

NearCache::NearCache(std::unique_ptr<State> state) : state_(std::move(state)) {}
NearCache::NearCache(NearCache&& other) noexcept = default;
NearCache& NearCache::operator=(NearCache&& other) noexcept = default;
NearCache::~NearCache() = default;

const Cache& NearCache::local() const { return state_->local(); }
const Router& NearCache::router() const { return state_->router(); }

Result<Item> NearCache::Get(std::string_view key) { return state_->Get(key); }

Result<std::vector<std::optional<Item>>> NearCache::GetMany(
    Span<const std::string_view> keys) {
  return state_->GetMany({keys.data(), keys.size()});
}

Status NearCache::Set(std::string_view key, std::string_view value,
                      Attributes attributes) {
  return state_->Store(memcached_set, Resend::kSafe, key, value, attributes);
}

Status NearCache::Add(std::string_view key, std::string_view value,
                      Attributes attributes) {
  return state_->Store(memcached_add, Resend::kNever, key, value, attributes);
}

Status NearCache::Replace(std::string_view key, std::string_view value,
                          Attributes attributes) {
  return state_->Store(memcached_replace, Resend::kSafe, key, value,
                       attributes);
}

Status NearCache::CompareAndSwap(std::string_view key, std::string_view value,
                                 uint64_t cas, Attributes attributes) {
  if (attributes.ttl == kKeepTtl) {
    return {SLABCACHE_INVALID_ARGUMENT,
            "memcached's cas cannot keep an item's TTL; give it one"};
  }
  return state_->Store(memcached_cas, Resend::kNever, key, value, attributes,
                       internal::Token(cas));
}

Status NearCache::Append(std::string_view key, std::string_view value) {
  return state_->Store(memcached_append, Resend::kNever, key, value, {});
}

Status NearCache::Prepend(std::string_view key, std::string_view value) {
  return state_->Store(memcached_prepend, Resend::kNever, key, value, {});
}

Result<uint64_t> NearCache::Increment(std::string_view key, uint64_t delta) {
  return state_->Count(memcached_increment_by_key, key, delta);
}

Result<uint64_t> NearCache::Decrement(std::string_view key, uint64_t delta) {
  return state_->Count(memcached_decrement_by_key, key, delta);
}

Status NearCache::Touch(std::string_view key, Duration ttl) {
  return state_->Write(key, ttl, Resend::kSafe, [&](memcached_st* client) {
    return memcached_touch(client, key.data(), key.size(), Expiration(ttl));
  });
}

Status NearCache::Delete(std::string_view key) {
  return state_->Write(key, kForever, Resend::kSafe, [&](memcached_st* client) {
    return memcached_delete(client, key.data(), key.size(), 0);
  });
}

}  // namespace slabcache
