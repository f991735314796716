// Cache-aside replays of a sized trace: a get, and after a miss a set.
#ifndef SLABCACHE_TOOLS_BENCH_SIZED_REPLAY_H_
#define SLABCACHE_TOOLS_BENCH_SIZED_REPLAY_H_

#include <cstdint>

#include "tools/bench/contestant.h"
#include "tools/bench/trace.h"

namespace slabcache::tools {

// A value above the cache's -I is never stored, and so always misses.
Misses Replay(const SizedTrace& trace, Slabcache& cache);

struct MemcachedReplay {
  Misses misses;
  // Its slab pages. Each class gets a first page even when -m is spent.
  uint64_t item_memory = 0;
};

// Starts a real memcached on loopback, with an -m of `limit` bytes.
MemcachedReplay ReplayOnMemcached(const SizedTrace& trace, uint64_t limit);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_SIZED_REPLAY_H_
