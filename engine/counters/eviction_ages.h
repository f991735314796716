// How long items last before they are evicted. An item does not record when it
// was stored, so this watches a sample of them, known by their CAS tokens.
#ifndef SLABCACHE_ENGINE_COUNTERS_EVICTION_AGES_H_
#define SLABCACHE_ENGINE_COUNTERS_EVICTION_AGES_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>

#include "platform/atomic.h"

namespace slabcache::internal {

class EvictionAges {
 public:
  struct State {
    // The low bits of a token, above those of the time of its store. A newer
    // item may take the place.
    uint64_t watched[128];
    uint64_t latest_ms[15];
    uint64_t count;
  };

  explicit EvictionAges(State* state) : state_(state) {}

  // Call some dozens of times while the cache's memory is written over once.
  void Watch(uint64_t cas, uint64_t now_ms) {
    Store(PlaceOf(cas), cas << kTimeBits | (now_ms & kTimeMask));
  }
  void NoteEviction(uint64_t cas, uint64_t now_ms) {
    uint64_t& place = PlaceOf(cas);
    const uint64_t word = Load(place);
    if ((word & ~kTimeMask) != cas << kTimeBits || word == 0) [[likely]] {
      return;
    }
    Store(place, 0);
    // Another writer's clock may be a moment ahead, which must not wrap.
    const int64_t age =
        static_cast<int64_t>((now_ms - word) << (64 - kTimeBits)) >>
        (64 - kTimeBits);
    const uint64_t number = FetchAdd(state_->count, 1);
    Store(state_->latest_ms[number % std::size(state_->latest_ms)],
          std::max<int64_t>(age, 1));
  }

  void Forget() { Store(state_->count, 0); }

  // Of the latest watched items to be evicted, or 0 if there are none.
  uint64_t MedianMilliseconds() const {
    std::array<uint64_t, std::extent_v<decltype(State::latest_ms)>> ages = {};
    const size_t count = std::min<uint64_t>(Load(state_->count), ages.size());
    for (size_t i = 0; i < count; ++i) ages[i] = Load(state_->latest_ms[i]);
    std::nth_element(ages.begin(), ages.begin() + count / 2,
                     ages.begin() + count);
    return ages[count / 2];
  }

 private:
  static constexpr int kTimeBits = 36;  // Two years.
  static constexpr uint64_t kTimeMask = (uint64_t{1} << kTimeBits) - 1;

  // By a multiplicative hash, since watched tokens are evenly spaced.
  uint64_t& PlaceOf(uint64_t cas) const {
    static_assert(std::extent_v<decltype(State::watched)> == 1 << 7);
    return state_->watched[cas * 0x9e3779b97f4a7c15 >> (64 - 7)];
  }

  State* state_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_COUNTERS_EVICTION_AGES_H_
