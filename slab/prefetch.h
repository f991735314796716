#ifndef SLABCACHE_SLAB_PREFETCH_H_
#define SLABCACHE_SLAB_PREFETCH_H_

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

}  // namespace slabcache::internal

#endif  // SLABCACHE_SLAB_PREFETCH_H_
