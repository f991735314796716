#ifndef SLABCACHE_SLAB_PREFETCH_H_
#define SLABCACHE_SLAB_PREFETCH_H_

#include <algorithm>
#include <cstddef>

#include "slab/atomic.h"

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

// Prefetches a range that is not empty, and nothing past it, since a neighbour
// may be in use on another core. The hardware takes over on a long range.
template <void (*kPrefetch)(const void*)>
void PrefetchLines(const char* start, size_t size) {
  constexpr size_t kLongest = 4096 + 2 * kCacheLine;
  kPrefetch(start);
  kPrefetch(start + size / 2);
  kPrefetch(start + size - 1);
  if (size <= 2 * kCacheLine + 8) [[likely]] {
    return;
  }
  for (size_t offset = kCacheLine; offset < std::min(size, kLongest);
       offset += kCacheLine) {
    kPrefetch(start + offset);
  }
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_SLAB_PREFETCH_H_
