#ifndef SLABCACHE_LRU_ALLOCATION_CLOCK_H_
#define SLABCACHE_LRU_ALLOCATION_CLOCK_H_

#include <algorithm>
#include <cstdint>

#include "platform/atomic.h"
#include "slab/slabs.h"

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
    uint64_t last_tick_at;
  };

  AllocationClock(State* state, const Slabs& slabs)
      : state_(state), slabs_(slabs) {}

  uint64_t turnover() const { return slabs_.usable_bytes(); }
  uint64_t bytes_per_tick() const { return turnover() / kTicksPerTurnover; }
  uint64_t bytes() const { return Load(state_->bytes); }
  uint64_t ticks() const { return Load(state_->ticks); }
  // As the ticks count them, with the part since the last one.
  double turnovers() const {
    const double part = Since(Load(state_->last_tick_at)) / bytes_per_tick();
    return (ticks() + std::min(part, 1.0)) / kTicksPerTurnover;
  }

  // Another thread may have recorded a later time than this one can see.
  float Since(uint64_t time) const {
    return static_cast<float>(std::max<int64_t>(bytes() - time, 0));
  }

  // Advances it by the least amount.
  void Nudge() { FetchAdd(state_->bytes, 1); }
  void Restart() {
    Store(state_->bytes, 0);
    Store(state_->ticks, 0);
    Store(state_->last_tick_at, 0);
  }
  // Returns whether it ticked.
  bool Advance(uint64_t bytes) {
    // It is read first, so that it cannot be later than `now`.
    const uint64_t last = LoadAcquire(state_->last_tick_at);
    const uint64_t now = FetchAdd(state_->bytes, bytes) + bytes;
    const uint64_t step = bytes_per_tick();
    if (now - last < step) return false;
    const uint64_t due = (now - last) / step;
    if (!CompareExchange(state_->last_tick_at, last, last + due * step)) {
      return false;
    }
    FetchAdd(state_->ticks, due);
    return true;
  }

 private:
  State* state_;
  const Slabs& slabs_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_ALLOCATION_CLOCK_H_
