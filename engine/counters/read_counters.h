// Exact counts of hits and misses, with no lock and usually no atomic addition,
// which would stop one read's cache misses from overlapping the next's.
//
// A thread claims a row of counters for its participant, and counts there with
// plain stores. When the thread ends, the row passes with its number to a later
// thread. When the participant ends, anyone may claim the row. A thread that
// finds no row free adds atomically to one of as many shared rows.
#ifndef SLABCACHE_ENGINE_COUNTERS_READ_COUNTERS_H_
#define SLABCACHE_ENGINE_COUNTERS_READ_COUNTERS_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "platform/atomic.h"
#include "platform/bits.h"
#include "platform/thread.h"
#include "slab/size_classes.h"
#include "sync/participant.h"

namespace slabcache::internal {

class ReadCounters {
 public:
  struct Regions {
    ParticipantId* owners;  // One for each row, or 0.
    uint64_t* owned_rows;
    uint64_t* shared_rows;
  };

  // Whole cache lines, for the misses and each class's hits.
  static size_t RowSize(const SizeClasses& classes) {
    return RoundUp(kHits + classes.table_size(), kCacheLine / sizeof(uint64_t));
  }

  // `rows` is a power of two.
  ReadCounters(const Regions& regions, uint32_t rows,
               const SizeClasses& classes, Participant& participant)
      : state_(regions),
        rows_(rows),
        row_size_(RowSize(classes)),
        participant_(participant) {}

  void CountHit(ClassId id) { Count(kHits + id); }
  void CountMiss() { Count(kMisses); }

  uint64_t hits(ClassId id) const { return Sum(kHits + id); }
  uint64_t misses() const { return Sum(kMisses); }

  // For a forked child, whose parent keeps the rows.
  void ForgetOwnRows();
  // For the cache's only user.
  void FreeAllRows();

 private:
  // Columns of a row.
  static constexpr size_t kMisses = 0;
  static constexpr size_t kHits = 1;

  void Count(size_t column) {
    if (uint64_t* row = Load(row_of_thread_[this_thread.number])) [[likely]] {
      AddAsOwner(row[column], 1);
    } else {
      CountWithoutRow(column);
    }
  }
  void CountWithoutRow(size_t column);
  void TryToClaimRow();
  uint64_t Sum(size_t column) const;

  Regions state_;
  uint32_t rows_;
  size_t row_size_;
  Participant& participant_;
  uint32_t next_to_ask_about_ = 0;
  // By the thread's number. That of number 0 stays null.
  std::array<uint64_t*, ThisThread::kNumbers> row_of_thread_ = {};
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_COUNTERS_READ_COUNTERS_H_
