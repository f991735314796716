#include "engine/time/clock.h"

#include "platform/epoch.h"

namespace slabcache::internal {
namespace {

// Bounds a number from a caller or a file, so that sums of them cannot
// overflow.
int64_t Bounded(int64_t milliseconds) {
  constexpr int64_t kBound = int64_t{1} << 61;
  return std::clamp(milliseconds, -kBound, kBound);
}

Time ReadTime(const Header& header, const ClockSource& source) {
  const int64_t time = source.Read() + Bounded(header.clock_offset);
  return After(0, std::max<int64_t>(time, 0));
}

}  // namespace

int64_t ClockSource::Read() const {
  if (function == nullptr) return BootMilliseconds();
  const CallerCode caller_code;
  return Bounded(function(context));
}

Time EstimateTime(const Header& header, const ClockSource& source,
                  uint64_t boot) {
  const Time anchor = After(std::min(header.anchor_time, kNever), 0);
  if (source.Identity(boot) == header.clock_source) {
    return std::max(anchor, ReadTime(header, source));
  }
  const int64_t closed_for =
      UnixMilliseconds() - Bounded(header.anchor_unix_ms);
  return After(anchor, std::max<int64_t>(closed_for, 0));
}

void AnchorTime(Header& header, Time now) {
  header.anchor_time = now;
  header.anchor_unix_ms = UnixMilliseconds();
}

// The lag is two ticks, since one may come late, and the millisecond that is
// lost to rounding.
Clock::Clock(Time* latest, const Header* header, const ClockSource& source)
    : source_(source),
      latest_(latest),
      lag_(source.function != nullptr ? 0 : 2 * CoarseTickMilliseconds() + 1),
      header_(header) {}

Time Clock::Precise() const {
  const Time reading = ReadTime(*header_, source_);
  const Time now = Update(
      *latest_, [reading](Time latest) { return std::max(latest, reading); });
  constexpr Time kObserverPeriod = 100;
  if (observer_ != nullptr && now >= Load(observed_at_) + kObserverPeriod) {
    Store(observed_at_, now);
    observer_->OnUse();
  }
  return now;
}

void Clock::Refresh(uint64_t tick) const {
  Precise();
  tick_.store(tick, std::memory_order_release);
}

}  // namespace slabcache::internal
