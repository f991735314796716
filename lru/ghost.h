// A ghost is what is remembered of an evicted key: when it went, and from which
// segment. The index keeps it in the slot that the key left.
#ifndef SLABCACHE_LRU_GHOST_H_
#define SLABCACHE_LRU_GHOST_H_

#include <cstdint>

namespace slabcache::internal {

enum class Segment : uint8_t { kProbation, kMain };

// The low byte of the tick, a bit that is always set, and the segment.
using Ghost = uint32_t;
inline constexpr Ghost kNoGhost = 0;
inline constexpr int kGhostBits = 10;

inline Ghost MakeGhost(Segment segment, uint64_t tick) {
  return static_cast<uint8_t>(tick) << 2 | 2 | static_cast<Ghost>(segment);
}

inline Segment SegmentOf(Ghost ghost) {
  return static_cast<Segment>(ghost & 1);
}

// It wraps, but new keys overwrite nearly every ghost long before that.
inline uint32_t AgeInTicks(Ghost ghost, uint64_t tick) {
  return static_cast<uint8_t>(tick - (ghost >> 2));
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_GHOST_H_
