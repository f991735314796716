#include <libmemcached/memcached.h>

#include <memory>

#include "absl/strings/str_cat.h"
#include "tools/bench/peers.h"
#include "tools/bench/require.h"
#include "tools/testbed/memcached.h"

namespace slabcache::tools {
namespace {

class MemcachedPeer final : public BulkCache {
 public:
  explicit MemcachedPeer(uint64_t memory_bytes)
      : server_({"-m", absl::StrCat(memory_bytes / kMiB), "-t", "1"}) {
    for (const memcached_behavior_t behavior :
         {MEMCACHED_BEHAVIOR_NOREPLY, MEMCACHED_BEHAVIOR_BUFFER_REQUESTS,
          MEMCACHED_BEHAVIOR_TCP_NODELAY}) {
      Check(memcached_behavior_set(client_.get(), behavior, 1));
    }
    // A get may queue behind many sets.
    Check(memcached_behavior_set(client_.get(), MEMCACHED_BEHAVIOR_POLL_TIMEOUT,
                                 /*milliseconds=*/60'000));
    Check(memcached_server_add(client_.get(), server_.kHost, server_.port()));
  }

  void Set(std::string_view key, std::string_view value) override {
    Check(memcached_set(client_.get(), key.data(), key.size(), value.data(),
                        value.size(), kTtlMs / 1000, 0));
  }

  std::vector<bool> Find(std::span<const std::string> keys) override {
    std::vector<const char*> texts;
    std::vector<size_t> sizes;
    for (const std::string& key : keys) {
      texts.push_back(key.data());
      sizes.push_back(key.size());
    }
    Check(
        memcached_mget(client_.get(), texts.data(), sizes.data(), keys.size()));
    // Hits come back in the order of the request.
    std::vector<bool> found(keys.size());
    size_t next = 0;
    memcached_result_st result;
    memcached_result_create(client_.get(), &result);
    memcached_return_t reply = MEMCACHED_FAILURE;
    while (memcached_fetch_result(client_.get(), &result, &reply) != nullptr) {
      const std::string_view key(memcached_result_key_value(&result),
                                 memcached_result_key_length(&result));
      while (next < keys.size() && keys[next] != key) ++next;
      Require(next < keys.size(), "memcached answered out of order");
      found[next++] = true;
    }
    memcached_result_free(&result);
    if (reply != MEMCACHED_NOTFOUND) Check(reply);
    return found;
  }

 private:
  void Check(memcached_return_t reply) const {
    if (memcached_success(reply)) return;
    Fail(absl::StrCat("memcached: ", memcached_strerror(client_.get(), reply)));
  }

  const testing::Memcached server_;
  const std::unique_ptr<memcached_st, decltype(&memcached_free)> client_{
      memcached_create(nullptr), &memcached_free};
};

}  // namespace

std::unique_ptr<BulkCache> StartMemcached(uint64_t memory_bytes) {
  return std::make_unique<MemcachedPeer>(memory_bytes);
}

}  // namespace slabcache::tools
