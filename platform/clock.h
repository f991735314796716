// The system's clocks.
#ifndef SLABCACHE_PLATFORM_CLOCK_H_
#define SLABCACHE_PLATFORM_CLOCK_H_

#include <cstdint>
#include <ctime>

#include "platform/variant.h"

namespace slabcache::internal {

inline int64_t ReadNanoseconds(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// Changes whenever the kernel's timer ticks, and is far quicker to read than a
// clock. It is never 0.
inline uint64_t CoarseTick() {
  timespec coarse;
  clock_gettime(kVariant.coarse_clock, &coarse);
  return static_cast<uint64_t>(coarse.tv_sec) << 30 |
         (static_cast<uint64_t>(coarse.tv_nsec) & kVariant.tick_mask);
}
int64_t CoarseTickMilliseconds();

// The time since the machine started, suspension included. It is the same in
// every time namespace, since it leaves out BootClockOffsetNanoseconds().
int64_t BootMilliseconds();

// How far this process's time namespace sets the boot clock ahead of the
// host's, as of the last call to ReadBootClockOffset().
int64_t BootClockOffsetNanoseconds();
// False, with the offset left as it was, if /proc cannot be read.
bool ReadBootClockOffset();
// A child may be born in another time namespace, and be unable to read /proc.
// Since all namespaces have one wall clock, it can then work the offset out
// from what BootTimeOnWallClock() was in its parent just before the fork.
int64_t BootTimeOnWallClock();
void FollowBootClockInChild(int64_t parents_boot_time);
// Identifies this process's time namespace, or is 0 if the kernel has none.
uint64_t TimeNamespace();

// For timing a wait.
inline int64_t MonotonicMicroseconds() {
  return ReadNanoseconds(CLOCK_MONOTONIC) / 1000;
}

inline int64_t UnixNanoseconds() { return ReadNanoseconds(CLOCK_REALTIME); }
inline int64_t UnixMilliseconds() { return UnixNanoseconds() / 1'000'000; }

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_CLOCK_H_
