#ifndef SLABCACHE_PLATFORM_BITS_H_
#define SLABCACHE_PLATFORM_BITS_H_

#include <cstdint>

namespace slabcache::internal {

// `unit` is a power of two.
constexpr uint64_t RoundUp(uint64_t size, uint64_t unit) {
  return (size + unit - 1) & ~(unit - 1);
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_BITS_H_
