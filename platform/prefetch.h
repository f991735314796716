#ifndef SLABCACHE_PLATFORM_PREFETCH_H_
#define SLABCACHE_PLATFORM_PREFETCH_H_

#include <algorithm>
#include <cstddef>

#include "platform/atomic.h"

namespace slabcache::internal {

// Neither can fault, whatever the address.
inline void Prefetch(const void* address) {
  __builtin_prefetch(address);
  // Without this, GCC deletes the calls to a function that only prefetches.
  asm volatile("");
}

// Also takes the line from other cores, which saves a second trip to them.
inline void PrefetchForWrite(const void* address) {
#ifdef __x86_64__
  // Compilers emit this only for newer targets. Older ones ignore it.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, /*write=*/1);
  asm volatile("");
#endif
}

// Prefetches the lines of [start + done, start + size), up to the length at
// which the hardware has taken over.
template <void (*kPrefetch)(const void*)>
void PrefetchRest(const char* start, size_t done, size_t size) {
  constexpr size_t kLongest = 4096 + 2 * kCacheLine;
  for (; done < std::min(size, kLongest); done += kCacheLine) {
    kPrefetch(start + done);
  }
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_PREFETCH_H_
