// What the system says of this process and this machine.
#ifndef SLABCACHE_PLATFORM_PROCESS_H_
#define SLABCACHE_PLATFORM_PROCESS_H_

#include <unistd.h>

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace slabcache::internal {

// For reports and for noticing a fork. It means nothing in another container.
inline int64_t ProcessId() { return getpid(); }

uint32_t EffectiveUser();

// From the kernel, since fork() would copy a generator's state and its lock.
uint64_t RandomNumber();

// Text that is the same in every container, and changes with each boot.
absl::StatusOr<std::string> BootId();

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_PROCESS_H_
