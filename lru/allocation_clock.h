#ifndef SLABCACHE_LRU_ALLOCATION_CLOCK_H_
#define SLABCACHE_LRU_ALLOCATION_CLOCK_H_

#include <algorithm>
#include <cstdint>

#include "platform/atomic.h"
#include "slab/arena.h"

namespace slabcache::internal {

// The policies count time in bytes allocated, so nothing ages in a cache that
// needs no room. A "turnover" is as many bytes as the cache holds.
class AllocationClock {
 public:
  static constexpr int kTicksPerTurnover = 32;

  struct State {
    uint64_t bytes;
    // Apart from `bytes`, since it is read more often and changes less.
    alignas(kCacheLine) uint64_t ticks;
  };

  AllocationClock(State* state, const Geometry& geometry)
      : state_(state),
        turnover_(uint64_t{geometry.page_count} * geometry.page_size) {}

  uint64_t turnover() const { return turnover_; }
  uint64_t bytes_per_tick() const { return turnover_ / kTicksPerTurnover; }
  uint64_t bytes() const { return Load(state_->bytes); }
  uint64_t ticks() const { return Load(state_->ticks); }

  // Another thread may have recorded a later time than this one can see.
  float Since(uint64_t time) const {
    return static_cast<float>(std::max<int64_t>(bytes() - time, 0));
  }

  // Advances it by the least amount.
  void Nudge() { FetchAdd(state_->bytes, 1); }
  void Restart() {
    Store(state_->bytes, 0);
    Store(state_->ticks, 0);
  }
  // Returns whether it ticked.
  bool Advance(uint64_t bytes) {
    const uint64_t due =
        (FetchAdd(state_->bytes, bytes) + bytes) / bytes_per_tick();
    const uint64_t before = ticks();
    return due > before && CompareExchange(state_->ticks, before, due);
  }

 private:
  State* state_;
  uint64_t turnover_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_ALLOCATION_CLOCK_H_
