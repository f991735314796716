// The order in which to walk an index that may be resized meanwhile: by hash,
// with its bits reversed. Each bucket is one range of such positions, however
// buckets split and merge.
#ifndef SLABCACHE_ENGINE_OPERATIONS_HASH_ORDER_H_
#define SLABCACHE_ENGINE_OPERATIONS_HASH_ORDER_H_

#include <cstdint>

#include "engine/index/index.h"
#include "engine/layout/core.h"
#include "platform/prefetch.h"
#include "sync/racy.h"

namespace slabcache::internal {

inline uint32_t Reverse(uint32_t bits) {
  bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
  bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
  bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
  return __builtin_bswap32(bits);
}

// How many reversed hashes the bucket at `position` covers.
inline uint64_t RangeSize(IndexState state, uint64_t position) {
  const uint32_t half = uint32_t{1} << (state.bits() - 1);
  const bool is_split =
      (Reverse(position) & (half - 1)) + half < state.buckets();
  return (uint64_t{1} << 32) >> (is_split ? state.bits() : state.bits() - 1);
}

inline uint64_t RangeEnd(IndexState state, uint64_t position) {
  return (position | (RangeSize(state, position) - 1)) + 1;
}

inline constexpr int kBucketsPerBatch = 16;

// The order is far from that of memory, so a batch's misses are started at
// once. Returns the position after the batch.
inline uint64_t PrefetchBatch(const Core& core, uint64_t position) {
  const RacyReads racy;
  const IndexState state = core.index.state();
  const Bucket* homes[kBucketsPerBatch];
  for (const Bucket*& home : homes) {
    home = core.index.CheckedHome(state, Reverse(position));
    if (home == nullptr) return position;
    Prefetch(home);
    position = RangeEnd(state, position);
  }
  for (const Bucket* home : homes) {
    core.index.ForEach(*home,
                       [&core](Chunk chunk) { core.items.PrefetchKey(chunk); });
  }
  return position;
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_HASH_ORDER_H_
