// The cache's time. It follows the host's boot clock, which counts suspension
// and ignores the wall clock. That clock is slow to read, so the last reading
// is reused until the kernel's timer ticks. The reading is shared, so that time
// never goes back from one process to another.
#ifndef SLABCACHE_ENGINE_TIME_CLOCK_H_
#define SLABCACHE_ENGINE_TIME_CLOCK_H_

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "engine/format/header.h"
#include "platform/atomic.h"
#include "platform/clock.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Is called about ten times a second, while calls are reading the time.
class UseObserver {
 public:
  virtual void OnUse() = 0;

 protected:
  ~UseObserver() = default;
};

// The caller's clock, or with no function the system's.
struct ClockSource {
  slabcache_clock function = nullptr;
  void* context = nullptr;

  // In milliseconds.
  int64_t Read() const;
  // Changes whenever the reading should be renewed.
  uint64_t Tick() const {
    if (function != nullptr) [[unlikely]] {
      return Read();
    }
    return CoarseTick();
  }
  // The same for all processes whose clocks agree. `boot` names this boot.
  uint64_t Identity(uint64_t boot) const {
    return function == nullptr ? boot : kCallersClock;
  }

  static constexpr uint64_t kCallersClock = 1;
};

// Saturates just short of kNever. Requires duration_ms >= 0.
inline Time After(Time time, int64_t duration_ms) {
  return std::min(time + static_cast<uint64_t>(duration_ms), kNever - 1);
}

// A cache's time, for a process that is not using it yet: by `source` if the
// cache last ran on that clock, and otherwise by how far the wall clock has
// advanced.
Time EstimateTime(const Header& header, const ClockSource& source,
                  uint64_t boot);

// Records `now` beside the wall clock, for EstimateTime().
void AnchorTime(Header& header, Time now);

// Reading the time may run the caller's code or the observer, so no lock may be
// held. It only brings a cached reading up to date, and so counts as const.
class Clock {
 public:
  Clock(Time* latest, const Header* header, const ClockSource& source);

  const ClockSource& source() const { return source_; }
  void set_observer(UseObserver* observer) { observer_ = observer; }

  // Lags by about a tick of the kernel's timer at most.
  Time Now() const {
    const uint64_t tick = source_.Tick();
    if (tick != tick_.load(std::memory_order_acquire)) [[unlikely]] {
      Refresh(tick);
    }
    return Load(*latest_);
  }
  Time Precise() const;
  // The last reading that anyone took. This one needs no care with locks.
  Time Latest() const { return Load(*latest_); }

  // A deadline may have been counted from a lagging Now(), so it passes only
  // once that lag has too. Items expire a little late, and never early.
  bool HasPassed(Time deadline, Time now) const {
    return now >= deadline + lag_ && deadline != kNever;
  }

  // For the cache's only user, once it has set the header's clock_offset.
  void Restart(Time now) { Store(*latest_, now); }

 private:
  void Refresh(uint64_t tick) const;

  ClockSource source_;
  // The tick at which this process last read the clock. No real tick equals the
  // first value.
  mutable std::atomic<uint64_t> tick_ = uint64_t{1} << 63;
  Time* latest_;
  Time lag_;
  UseObserver* observer_ = nullptr;
  mutable Time observed_at_ = 0;
  const Header* header_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_TIME_CLOCK_H_
