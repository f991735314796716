// The caches that slabcache races.
#ifndef SLABCACHE_TOOLS_BENCH_PEERS_H_
#define SLABCACHE_TOOLS_BENCH_PEERS_H_

#include <cstdint>
#include <ctime>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/bench/contestant.h"

namespace slabcache::tools {

inline constexpr int kShardBits = 6;

// In each shard a mutex, an abseil flat hash table and a list.
Entrant ShardedLru();

// HyperClockCache, with a fixed and with a growing table, and LRUCache.
std::vector<Entrant> RocksDbCaches();

// A cache whose contents are compared, not its speed. It takes many keys at a
// time, since it may be across a socket.
class BulkCache {
 public:
  virtual ~BulkCache() = default;
  virtual void Set(std::string_view key, std::string_view value) = 0;
  // Gets each key, and says whether it hit.
  virtual std::vector<bool> Find(std::span<const std::string> keys) = 0;
};

// A real memcached on loopback, with its default allocator and eviction.
std::unique_ptr<BulkCache> StartMemcached(uint64_t memory_bytes);

// Puts this process's heap, and so every peer's items and tables, on huge
// pages, as slabcache puts its own mapping.
void UseHugePagesForHeap();

// The peers check TTLs against the cheapest clock that the system has.
inline int64_t CoarseNowMs() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_PEERS_H_
