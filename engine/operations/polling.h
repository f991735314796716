// Those who wait for a lease or an event poll, so that no other process has to
// survive to wake them.
#ifndef SLABCACHE_ENGINE_OPERATIONS_POLLING_H_
#define SLABCACHE_ENGINE_OPERATIONS_POLLING_H_

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "platform/clock.h"
#include "platform/epoch.h"
#include "platform/thread.h"

namespace slabcache::internal {

// In microseconds, or 0 once the wait is over. A pause is a small part of the
// wait so far, which bounds how late the waiter is.
inline int64_t NextPause(int64_t waited_us, int64_t wait_ms) {
  constexpr int64_t kShortestUs = 50;
  constexpr int64_t kLongestUs = 10'000;
  if (waited_us / 1000 >= wait_ms) return 0;
  return std::clamp(waited_us / 8, kShortestUs, kLongestUs);
}

// The pauses of one wait.
class Poller {
 public:
  explicit Poller(int64_t wait_ms, int64_t shortest_pause_us = 0)
      : wait_ms_(wait_ms), shortest_pause_us_(shortest_pause_us) {}

  // False once the wait is over. The caller must hold nothing of the cache's,
  // since a signal handler or a cancellation may run meanwhile.
  bool Pause() {
    if (wait_ms_ <= 0) return false;
    const int64_t now_us = MonotonicMicroseconds();
    if (start_us_ == 0) start_us_ = now_us;
    const int64_t pause_us = NextPause(now_us - start_us_, wait_ms_);
    if (pause_us == 0) return false;
    const EpochPause pause;
    Sleep(std::chrono::microseconds(std::max(pause_us, shortest_pause_us_)));
    return true;
  }

 private:
  const int64_t wait_ms_;
  const int64_t shortest_pause_us_;
  int64_t start_us_ = 0;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_POLLING_H_
