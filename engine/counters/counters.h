// What writers count.
#ifndef SLABCACHE_ENGINE_COUNTERS_COUNTERS_H_
#define SLABCACHE_ENGINE_COUNTERS_COUNTERS_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "platform/atomic.h"

namespace slabcache::internal {

enum class Counter {
  kSetCommand,
  kFlushCommand,
  kGetExpired,
  kGetFlushed,
  kDeleteMiss,
  kIncrementMiss,
  kDecrementMiss,
  kCasMiss,
  kTouchMiss,
  kGetAndTouchHit,
  kGetAndTouchMiss,
  kTooLarge,
  kPageMoved,
  kChunkMoved,
  kCount,
};

enum class ClassCounter {
  kStore,
  kDeleteHit,
  kIncrementHit,
  kDecrementHit,
  kCasHit,
  kCasMismatch,
  kTouchHit,
  kEviction,
  kEvictionWithTtl,
  kReclaim,
  kOutOfMemory,
  kCount,
};

// One thread at a time changes these, and any may read them.
template <typename Name>
struct Counts {
  std::array<uint64_t, static_cast<size_t>(Name::kCount)> values;

  uint64_t operator[](Name name) const {
    return Load(values[static_cast<size_t>(name)]);
  }
  void Count(Name name) { AddAsOwner(values[static_cast<size_t>(name)], 1); }

  Counts& operator+=(const Counts& other) {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] += Load(other.values[i]);
    }
    return *this;
  }
};

// Resetting the statistics only records what the counts then were, since no one
// but its owner may store to a count.
template <typename Name>
struct Baseline {
  Counts<Name> counters;
  uint64_t gets;  // Misses for the cache, and hits for a class.
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_COUNTERS_COUNTERS_H_
