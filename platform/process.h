// What the system says of this process and this machine.
#ifndef SLABCACHE_PLATFORM_PROCESS_H_
#define SLABCACHE_PLATFORM_PROCESS_H_

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace slabcache::internal {

// It means nothing in another container.
inline int64_t ProcessId() { return getpid(); }

// No process id is this large.
inline constexpr uint32_t kProcessIdLimit = 1 << 22;

// Whether a process of this PID namespace is known to have ended.
bool HasProcessEnded(uint32_t id);
bool IsInParentsPidNamespace();

uint32_t EffectiveUser();

// Those of the host, since other processes may use more than this one can.
inline uint16_t CountProcessors() {
  return std::clamp<int64_t>(sysconf(_SC_NPROCESSORS_ONLN), 1, UINT16_MAX);
}

// From the kernel, since fork() would copy a generator's state and its lock.
uint64_t RandomNumber();

// Text that changes with each boot. Containers see the host's, unless their
// runtime mounts another over it, as LXC and systemd-nspawn do.
absl::StatusOr<std::string> BootId();

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_PROCESS_H_
