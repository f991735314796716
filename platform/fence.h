// A pair of fences that order memory between two threads as two full fences do.
// Where the system allows it, the rare one bears the whole cost.
#ifndef SLABCACHE_PLATFORM_FENCE_H_
#define SLABCACHE_PLATFORM_FENCE_H_

#include <atomic>

#include "platform/atomic.h"
#include "platform/variant.h"

namespace slabcache::internal {

inline void LightFence() {
  if constexpr (kVariant.can_fence_other_threads) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
  } else {
    FullFence();
  }
}

void HeavyFence();

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_FENCE_H_
