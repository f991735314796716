// A local cache in front of a fleet of memcached servers. This is the C++
// interface; it lives in a library of its own, which needs libmemcached
// 1.1.2 or later.
//
//   auto cache = slabcache::NearCache::Open(slabcache::Cache::Open().value(),
//                                           {"cache1", "cache2"},
//                                           {.staleness = 2s}).value();
//   cache.Set("greeting", "hello", {.ttl = 1h});
//
//  - A read tries the local cache, then the key's server. Every write goes to
//    the server, and a read that starts after it returns sees it.
//  - What other clients do, and expiry, show within the staleness bound.
//  - While a server is dead or hung, reads that need it miss and writes are
//    SLABCACHE_IO_ERROR. A write that timed out may have happened all the same.
//  - A key is 1 to 250 bytes with no space or control character, since the
//    protocol can carry no other.
//  - Any number of threads may share one, and it may be used after a fork.
#ifndef SLABCACHE_NEAR_CACHE_H_
#define SLABCACHE_NEAR_CACHE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "slabcache/cache.h"
#include "slabcache/routing.h"
#include "slabcache/status.h"

namespace slabcache {

struct NearOptions {
  // The greatest age of a local copy, from the start of its fetch. Required.
  Duration staleness{0};
  // How long a server may stay silent, connecting or answering.
  Duration timeout{500};
  // How long a failed server's keys fail at once, before it is tried again.
  Duration retry_delay{1000};
  // By default, keys go where libmemcached's weighted ketama puts them.
  RouterOptions routing = {Scheme::kKetama};
  // Measures staleness and retry_delay in tests. It must outlive the cache.
  Clock* clock = nullptr;
};

// The operations are Cache's, with the results that the server gives.
class NearCache {
 public:
  // `local` holds the copies, and nothing else may write to it. If it is a
  // file, the host's processes share their copies and see each other's writes
  // at once. Each server is "HOST[:PORT[:WEIGHT]]"; none is contacted yet.
  // A libmemcached that is too old gives SLABCACHE_CONFLICT.
  static Result<NearCache> Open(Cache local,
                                const std::vector<std::string>& servers,
                                const NearOptions& options);

  NearCache(NearCache&& other) noexcept;
  NearCache& operator=(NearCache&& other) noexcept;
  ~NearCache();

  const Cache& local() const;
  const Router& router() const;

  // The item's cas is the server's token. Its ttl is always kForever, because
  // a server does not tell. The message of a miss names a server that failed.
  Result<Item> Get(std::string_view key);
  // An item or a miss for each key, in order. It sends one request to each
  // server that has a key with no copy, one server after another.
  Result<std::vector<std::optional<Item>>> GetMany(
      Span<const std::string_view> keys);

  Status Set(std::string_view key, std::string_view value,
             Attributes attributes = {});
  Status Add(std::string_view key, std::string_view value,
             Attributes attributes = {});
  Status Replace(std::string_view key, std::string_view value,
                 Attributes attributes = {});
  // After SLABCACHE_EXISTS, the next Get() has a fresh token. kKeepTtl is
  // refused, since a server cannot do that.
  Status CompareAndSwap(std::string_view key, std::string_view value,
                        uint64_t cas, Attributes attributes = {});
  Status Append(std::string_view key, std::string_view value);
  Status Prepend(std::string_view key, std::string_view value);
  Result<uint64_t> Increment(std::string_view key, uint64_t delta = 1);
  Result<uint64_t> Decrement(std::string_view key, uint64_t delta = 1);
  Status Touch(std::string_view key, Duration ttl);
  Status Delete(std::string_view key);

 private:
  class State;
  explicit NearCache(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace slabcache

#endif  // SLABCACHE_NEAR_CACHE_H_
