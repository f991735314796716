// The cache's time. It follows CLOCK_BOOTTIME, which counts suspension and
// ignores the wall clock. That clock is slow to read, so the last reading is
// shared by every process and reused until the kernel's coarse clock ticks.
#ifndef SLABCACHE_ENGINE_TIME_CLOCK_H_
#define SLABCACHE_ENGINE_TIME_CLOCK_H_

#include <algorithm>
#include <cstdint>
#include <ctime>

#include "engine/format/header.h"
#include "platform/atomic.h"
#include "slab/carver.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// The caller's clock, or with no function the system's.
struct ClockSource {
  slabcache_clock function = nullptr;
  void* context = nullptr;

  int64_t Read() const;
};

int64_t UnixMilliseconds();

// Saturates just short of kNever. Requires duration_ms >= 0.
inline Time After(Time time, int64_t duration_ms) {
  return std::min(time + static_cast<uint64_t>(duration_ms), kNever - 1);
}

// Now() and Precise() may run the caller's code, so no lock may be held.
class Clock {
 public:
  Clock(Carver& carver, Header* header, const ClockSource& source);

  const ClockSource& source() const { return source_; }

  // Never goes back, and lags by about a kernel tick at most.
  Time Now() const {
    const Time now = NowIfCached();
    return now != kNever ? now : Refresh();
  }
  // Now(), or kNever if that would take a reading.
  Time NowIfCached() const {
    return CoarseTick() == LoadAcquire(state_->tick) ? Load(state_->now)
                                                     : kNever;
  }
  Time Precise() const;

  // A deadline may have been counted from a lagging Now(), so it passes only
  // once that lag has too. Items expire a little late, and never early.
  bool HasPassed(Time deadline, Time now) const {
    return now >= deadline + lag_ && deadline != kNever;
  }

  // The time for a process that is not using the cache, and whose own clock is
  // `clock_source`: by that clock if the cache last ran on it, and otherwise by
  // how far the wall clock has advanced. Writes nothing.
  Time Estimate(uint64_t clock_source) const;

  // Makes the time `now`. Requires that there is no other user.
  void Set(Time now) const;
  // Records `now` beside the wall clock, for Estimate().
  void Anchor(Time now) const;

 private:
  struct State {
    uint64_t tick;  // When `now` was read. Never, on a caller's clock.
    Time now;
  };

  Time FromSource() const;
  Time Refresh() const;

  static uint64_t CoarseTick() {
    timespec coarse;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
    return static_cast<uint64_t>(coarse.tv_sec) << 30 |
           static_cast<uint64_t>(coarse.tv_nsec);
  }

  ClockSource source_;
  State* state_;
  Time lag_;
  Header* header_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_TIME_CLOCK_H_
