#ifndef SLABCACHE_TESTS_SUPPORT_MANUAL_CLOCK_H_
#define SLABCACHE_TESTS_SUPPORT_MANUAL_CLOCK_H_

#include <atomic>

#include "slabcache/cache.h"

namespace slabcache::testing {

// Stands still until it is told to move. Any thread may read or move it.
class ManualClock : public Clock {
 public:
  Duration Now() noexcept override { return Duration(now_.load()); }
  void Advance(Duration step) { now_ += step.count(); }

 private:
  std::atomic<Duration::rep> now_ = 0;
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_SUPPORT_MANUAL_CLOCK_H_
