// Chooses what share of events a listener takes, so that their rate, and with
// it their cost to the cache's users, stays bounded.
#ifndef SLABCACHE_ENGINE_EVENTS_SAMPLER_H_
#define SLABCACHE_ENGINE_EVENTS_SAMPLER_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/format/header.h"

namespace slabcache::internal {

class Sampler {
 public:
  static constexpr int kMostShift = 20;
  static constexpr uint64_t kLargestWeight = 1 << kMostShift;

  // A `max_rate` of 0 is no limit. A sample of keys only ever narrows, so that
  // each key in it has all of its history.
  Sampler(uint64_t max_rate, uint64_t min_weight, bool may_widen)
      : per_millisecond_(static_cast<double>(max_rate) / 1000),
        may_widen_(may_widen),
        least_shift_(min_weight > 1 ? std::countr_zero(min_weight) : 0) {}

  // It takes one event in 2 to the power of this.
  int shift() const { return shift_; }

  // `events` counts all that have been taken, or lost, up to `now`.
  void Update(uint64_t events, Time now) {
    if (per_millisecond_ == 0) return;
    const auto count = static_cast<double>(events - events_before_);
    const auto elapsed = static_cast<double>(now - std::min(now, since_));
    const double allowed = per_millisecond_ * std::max(elapsed, 1.0);
    if (count <= allowed + kBurst && elapsed < kPeriodMs) return;
    const int change = std::ceil(std::log2(std::max(count, 1.0) / allowed));
    if (count > allowed + kBurst) {
      shift_ = std::min(shift_ + change, kMostShift);
    } else if (count > allowed) {
      return;  // The excess goes on adding up.
    } else if (may_widen_) {
      // With a margin, so that it does not go back and forth.
      shift_ = std::clamp(shift_ + change + 1, least_shift_, shift_);
    }
    Restart(events, now);
  }
  // The same, to measure the rate from here.
  void Restart(uint64_t events, Time now) {
    events_before_ = events;
    since_ = now;
  }

 private:
  // So many events cost the cache's users about ten milliseconds.
  static constexpr double kBurst = 200'000;
  static constexpr double kPeriodMs = 100;

  double per_millisecond_;
  bool may_widen_;
  int least_shift_;
  int shift_ = least_shift_;
  uint64_t events_before_ = 0;
  Time since_ = 0;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_EVENTS_SAMPLER_H_
