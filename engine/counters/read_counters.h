// Exact counts of hits and misses, with no lock and usually no atomic
// operation, which would stop one read's cache misses from overlapping the
// next's.
//
// A thread's id picks a row. The first thread to come owns the row's first half
// and counts with plain stores; any other adds atomically in the second half,
// and takes the row over once the owner is gone.
#ifndef SLABCACHE_ENGINE_COUNTERS_READ_COUNTERS_H_
#define SLABCACHE_ENGINE_COUNTERS_READ_COUNTERS_H_

#include <cstddef>
#include <cstdint>

#include "engine/counters/thread.h"
#include "lru/segmented.h"
#include "platform/atomic.h"
#include "slab/carver.h"
#include "slab/size_classes.h"

namespace slabcache::internal {

class ReadCounters {
 public:
  // `rows` is a power of two.
  ReadCounters(Carver& carver, uint32_t rows, const SizeClasses& classes);

  void CountHit(ClassId id) const { Count(kHits + id); }
  void CountMiss() const { Count(kMisses); }
  // A miss on a key that was lately evicted from the segment.
  void CountRegret(Segment segment) const { Count(RegretsOf(segment)); }

  uint64_t hits(ClassId id) const { return Sum(kHits + id); }
  uint64_t misses() const { return Sum(kMisses); }
  uint64_t regrets(Segment segment) const { return Sum(RegretsOf(segment)); }

  void ZeroHitsAndMisses() const;
  // For when no thread that owned a row can be using the cache.
  void ForgetOwners() const;

 private:
  // Columns of a half row.
  static constexpr size_t kOwner = 0;
  static constexpr size_t kRegrets = 1;
  static constexpr size_t kMisses = 3;
  static constexpr size_t kHits = 4;

  static size_t RegretsOf(Segment segment) {
    return kRegrets + static_cast<size_t>(segment);
  }
  uint64_t* Row(uint32_t thread) const {
    return cells_ + (thread & mask_) * row_size_;
  }
  size_t half() const { return row_size_ / 2; }

  void Count(size_t column) const {
    const uint32_t thread = this_thread.id;
    uint64_t* row = Row(thread);
    if (Load(row[kOwner]) == thread) [[likely]] {
      Store(row[column], Load(row[column]) + 1);
    } else {
      CountAsGuest(column);
    }
  }
  void CountAsGuest(size_t column) const;
  uint64_t Sum(size_t column) const;

  uint32_t mask_;
  size_t row_size_;
  uint64_t* cells_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_COUNTERS_READ_COUNTERS_H_
