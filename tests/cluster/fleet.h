#ifndef SLABCACHE_TESTS_CLUSTER_FLEET_H_
#define SLABCACHE_TESTS_CLUSTER_FLEET_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "slabcache/cache.h"
#include "slabcache/near_cache.h"
#include "tools/testbed/memcached.h"
#include "tools/testbed/stock_client.h"

namespace slabcache::testing {

class SteppedClock : public Clock {
 public:
  Duration Now() noexcept override { return now_; }
  void Advance(Duration step) { now_ = now_.load() + step; }

 private:
  std::atomic<Duration> now_ = Duration(1000);
};

// Three real servers, a near cache on them, and another client of theirs.
struct Fleet {
  static constexpr Duration kStaleness = std::chrono::minutes(1);
  static constexpr Duration kRetryDelay = std::chrono::seconds(1);

  Cache Local() { return *Cache::Open({.memory_limit = 8 * kMiB}, &clock); }

  // The timeout is long, so that a busy machine never looks like a failure.
  NearCache Open(Cache local, Duration timeout = std::chrono::seconds(30)) {
    return *NearCache::Open(std::move(local), addresses,
                            {.staleness = kStaleness,
                             .timeout = timeout,
                             .retry_delay = kRetryDelay,
                             .clock = &clock});
  }

  std::string KeyOn(size_t server) const {
    std::string key = "k";
    for (int i = 0; cache.router().Route(key).index != server; ++i) {
      key = std::to_string(i);
    }
    return key;
  }

  std::string Read(std::string_view key) {
    const Result<Item> item = cache.Get(key);
    if (item.status() == SLABCACHE_NOT_FOUND) return "(miss)";
    return item->value;
  }

  std::array<Memcached, 3> servers = {Memcached(), Memcached(), Memcached()};
  std::vector<std::string> addresses = {
      servers[0].address(), servers[1].address(), servers[2].address()};
  SteppedClock clock;
  NearCache cache = Open(Local());
  StockClient stock{addresses};
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_CLUSTER_FLEET_H_
