// Those who wait for a lease or an event poll, so that no other process has to
// survive to wake them.
#ifndef SLABCACHE_ENGINE_OPERATIONS_POLLING_H_
#define SLABCACHE_ENGINE_OPERATIONS_POLLING_H_

#include <algorithm>
#include <cstdint>

namespace slabcache::internal {

// In microseconds, or 0 once the wait is over. A pause is a small part of the
// wait so far, which bounds how late the waiter is.
inline int64_t NextPause(int64_t waited_us, int64_t wait_ms) {
  constexpr int64_t kShortestUs = 50;
  constexpr int64_t kLongestUs = 10'000;
  if (waited_us / 1000 >= wait_ms) return 0;
  return std::clamp(waited_us / 8, kShortestUs, kLongestUs);
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_POLLING_H_
