// The constants in which platform/linux/ and platform/posix/ differ.
#ifndef SLABCACHE_PLATFORM_VARIANT_H_
#define SLABCACHE_PLATFORM_VARIANT_H_

#include <cstdint>
#include <ctime>

namespace slabcache::internal {

struct Variant {
  // Their clocks differ, so this keeps them from sharing a live cache.
  uint64_t signature;
  clockid_t coarse_clock;
  // The bits of that clock's nanoseconds that count as a tick.
  uint64_t tick_mask;
  bool can_fence_other_threads;
  bool can_release_file_space;
};

#ifdef SLABCACHE_POSIX
inline constexpr Variant kVariant = {.signature = uint64_t{1} << 32,
                                     .coarse_clock = CLOCK_MONOTONIC,
                                     .tick_mask = UINT64_MAX << 19,
                                     .can_fence_other_threads = false,
                                     .can_release_file_space = false};
#else
inline constexpr Variant kVariant = {.signature = 0,
                                     .coarse_clock = CLOCK_MONOTONIC_COARSE,
                                     .tick_mask = UINT64_MAX,
                                     .can_fence_other_threads = true,
                                     .can_release_file_space = true};
#endif

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_VARIANT_H_
