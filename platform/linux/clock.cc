#include "platform/clock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace slabcache::internal {
namespace {

constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;
constexpr int64_t kNanosecondsPerMillisecond = 1'000'000;

constinit std::atomic<int64_t> boot_clock_offset = 0;

uint64_t InodeOf(const char* path) {
  struct stat status;
  return stat(path, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

int64_t CoarseTickMilliseconds() {
  timespec tick;
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return tick.tv_sec * 1000 + tick.tv_nsec / kNanosecondsPerMillisecond;
}

int64_t BootMilliseconds() {
  return (ReadNanoseconds(CLOCK_BOOTTIME) - BootClockOffsetNanoseconds()) /
         kNanosecondsPerMillisecond;
}

int64_t BootClockOffsetNanoseconds() {
  return boot_clock_offset.load(std::memory_order_relaxed);
}

bool ReadBootClockOffset() {
  // The file describes the namespace of future children, which differs from the
  // process's own after unshare(2). The last reading still holds then.
  if (TimeNamespace() != InodeOf("/proc/self/ns/time_for_children"))
    return true;
  const int descriptor =
      open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  char text[256] = {};
  const ssize_t size = read(descriptor, text, sizeof text - 1);
  close(descriptor);
  const char* line = size > 0 ? std::strstr(text, "boottime") : nullptr;
  int64_t seconds = 0;
  int64_t nanoseconds = 0;
  if (line != nullptr && std::sscanf(line, "boottime %" SCNd64 " %" SCNd64,
                                     &seconds, &nanoseconds) == 2) {
    boot_clock_offset = seconds * kNanosecondsPerSecond + nanoseconds;
  }
  return true;
}

int64_t BootTimeOnWallClock() {
  // It reads again if it lost the CPU between the clocks.
  for (;;) {
    const int64_t before = ReadNanoseconds(CLOCK_BOOTTIME);
    const int64_t wall = UnixNanoseconds();
    if (ReadNanoseconds(CLOCK_BOOTTIME) - before < kNanosecondsPerMillisecond)
      return wall - before;
  }
}

void FollowBootClockInChild(int64_t parents_boot_time) {
  if (ReadBootClockOffset()) return;
  const int64_t shift = parents_boot_time - BootTimeOnWallClock();
  if (std::abs(shift) > 2 * kNanosecondsPerMillisecond)
    boot_clock_offset += shift;
}

uint64_t TimeNamespace() { return InodeOf("/proc/self/ns/time"); }

}  // namespace slabcache::internal
