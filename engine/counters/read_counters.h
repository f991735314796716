// Exact counts of hits and misses, with no lock. A thread counts in its own
// row. One that has none adds atomically to one of as many shared rows.
#ifndef SLABCACHE_ENGINE_COUNTERS_READ_COUNTERS_H_
#define SLABCACHE_ENGINE_COUNTERS_READ_COUNTERS_H_

#include <cstddef>
#include <cstdint>

#include "platform/atomic.h"
#include "platform/bits.h"
#include "slab/size_classes.h"
#include "sync/thread_rows.h"

namespace slabcache::internal {

class ReadCounters {
 public:
  struct Regions {
    uint64_t* owned_rows;
    uint64_t* shared_rows;
  };

  // Whole cache lines, for each class's hits and then the misses.
  static size_t RowSize(const SizeClasses& classes) {
    return RoundUp(classes.table_size() + 1, kCacheLine / sizeof(uint64_t));
  }

  ReadCounters(const Regions& regions, const SizeClasses& classes)
      : state_(regions), row_size_(RowSize(classes)) {}

  // A class's hits are in the column of its ClassId.
  uint32_t misses_column() const { return row_size_ - 1; }

  // The counter in the calling thread's own row, or null if it has none.
  uint64_t* Own(const ThreadRows& rows, uint32_t column) {
    const int32_t row = rows.own();
    if (row < 0) [[unlikely]] {
      return nullptr;
    }
    return &state_.owned_rows[row * row_size_ + column];
  }
  void Count(ThreadRows& rows, uint32_t column) {
    uint64_t* const own = Own(rows, column);
    own != nullptr ? AddAsOwner(*own, 1) : CountWithoutRow(rows, column);
  }
  uint64_t Sum(const ThreadRows& rows, uint32_t column) const;

 private:
  void CountWithoutRow(ThreadRows& rows, uint32_t column);

  Regions state_;
  uint32_t row_size_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_COUNTERS_READ_COUNTERS_H_
