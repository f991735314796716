#ifndef SLABCACHE_PLATFORM_SYSTEM_ERROR_H_
#define SLABCACHE_PLATFORM_SYSTEM_ERROR_H_

#include <cerrno>
#include <string_view>

#include "absl/status/status.h"

namespace slabcache::internal {

// The status for errno, after failing to do `action`: NotFound for a missing
// file, and otherwise Unavailable.
absl::Status SystemError(std::string_view action);

template <typename Call>
auto RetryIfInterrupted(Call call) {
  for (;;) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_SYSTEM_ERROR_H_
