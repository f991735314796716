#include "engine/counters/read_counters.h"

#include <sched.h>

#include <cerrno>

namespace slabcache::internal {
namespace {

// A guest asks after the owner once in this many counts, since it is a system
// call.
constexpr uint64_t kCountsPerInquiry = 4096;

bool IsGone(uint64_t thread) {
  return sched_getscheduler(static_cast<pid_t>(thread)) < 0 && errno == ESRCH;
}

}  // namespace

ReadCounters::ReadCounters(Carver& carver, uint32_t rows,
                           const SizeClasses& classes)
    : mask_(rows - 1),
      row_size_(2 * RoundUp(kHits + classes.table_size(),
                            kCacheLine / sizeof(uint64_t))),
      cells_(carver.Take<uint64_t>(rows * row_size_)) {}

void ReadCounters::CountAsGuest(size_t column) const {
  const uint32_t thread = this_thread.Identify();
  uint64_t* row = Row(thread);
  const uint64_t count = FetchAdd(row[half() + column], 1);
  const uint64_t owner = Load(row[kOwner]);
  if (owner == 0 || (count % kCountsPerInquiry == 0 && IsGone(owner))) {
    CompareExchange(row[kOwner], owner, thread);
  }
}

uint64_t ReadCounters::Sum(size_t column) const {
  uint64_t sum = 0;
  for (uint32_t row = 0; row <= mask_; ++row) {
    sum += Load(Row(row)[column]) + Load(Row(row)[half() + column]);
  }
  return sum;
}

// Only its owner may store to a count, so the guests' half cancels it instead.
void ReadCounters::ZeroHitsAndMisses() const {
  for (size_t column = kMisses; column < half(); ++column) {
    FetchAdd(Row(0)[half() + column], -Sum(column));
  }
}

void ReadCounters::ForgetOwners() const {
  for (uint32_t row = 0; row <= mask_; ++row) Store(Row(row)[kOwner], 0);
}

}  // namespace slabcache::internal
