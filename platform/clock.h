// The system's clocks.
#ifndef SLABCACHE_PLATFORM_CLOCK_H_
#define SLABCACHE_PLATFORM_CLOCK_H_

#include <cstdint>
#include <ctime>

namespace slabcache::internal {

// Changes whenever the kernel's timer ticks, and is far quicker to read than a
// clock. It is never 0.
inline uint64_t CoarseTick() {
  timespec coarse;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
  return static_cast<uint64_t>(coarse.tv_sec) << 30 |
         static_cast<uint64_t>(coarse.tv_nsec);
}
int64_t CoarseTickMilliseconds();

// The time since the machine started, suspension included. It is the same in
// every time namespace, since it leaves out BootClockOffsetNanoseconds().
int64_t BootMilliseconds();

// How far this process's time namespace sets the boot clock ahead of the
// host's, as of the last call to ReadBootClockOffset().
int64_t BootClockOffsetNanoseconds();
// Safe in a child that has just been forked.
void ReadBootClockOffset();
// Identifies this process's time namespace, or is 0 if the kernel has none.
uint64_t TimeNamespace();

int64_t UnixNanoseconds();
inline int64_t UnixMilliseconds() { return UnixNanoseconds() / 1'000'000; }

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_CLOCK_H_
