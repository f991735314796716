// POSIX has one steady clock, and no time namespaces. On macOS that clock runs
// on while the machine sleeps.
#include "platform/clock.h"

namespace slabcache::internal {

int64_t CoarseTickMilliseconds() { return 1; }

int64_t BootMilliseconds() { return MonotonicMicroseconds() / 1000; }

int64_t BootClockOffsetNanoseconds() { return 0; }

bool ReadBootClockOffset() { return true; }

int64_t BootTimeOnWallClock() {
  return UnixNanoseconds() - ReadNanoseconds(CLOCK_MONOTONIC);
}

void FollowBootClockInChild(int64_t) {}

uint64_t TimeNamespace() { return 0; }

}  // namespace slabcache::internal
