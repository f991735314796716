#include "engine/time/clock.h"

namespace slabcache::internal {
namespace {

int64_t ToMilliseconds(const timespec& time) {
  return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

int64_t ReadMilliseconds(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return ToMilliseconds(time);
}

// Two ticks, since one may come late, and the millisecond lost to rounding.
Time CoarseLag() {
  timespec tick;
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return 2 * ToMilliseconds(tick) + 1;
}

// Bounds a number from a caller or a file, so that sums of them cannot
// overflow.
int64_t Bounded(int64_t milliseconds) {
  constexpr int64_t kBound = int64_t{1} << 61;
  return std::clamp(milliseconds, -kBound, kBound);
}

}  // namespace

int64_t ClockSource::Read() const {
  return function != nullptr ? Bounded(function(context))
                             : ReadMilliseconds(CLOCK_BOOTTIME);
}

int64_t UnixMilliseconds() { return ReadMilliseconds(CLOCK_REALTIME); }

Clock::Clock(Carver& carver, Header* header, const ClockSource& source)
    : source_(source),
      state_(carver.Take<State>()),
      lag_(source.function != nullptr ? 0 : CoarseLag()),
      header_(header) {}

Time Clock::Precise() const {
  const Time reading = FromSource();
  return Update(state_->now,
                [reading](Time now) { return std::max(now, reading); });
}

Time Clock::Estimate(uint64_t clock_source) const {
  const Time anchor = After(std::min(header_->anchor_time, kNever), 0);
  if (clock_source == header_->host.clock_source) {
    return std::max(anchor, FromSource());
  }
  const int64_t closed_for =
      UnixMilliseconds() - Bounded(header_->anchor_unix_ms);
  return After(anchor, std::max<int64_t>(closed_for, 0));
}

void Clock::Set(Time now) const {
  header_->clock_offset = static_cast<int64_t>(now) - source_.Read();
  *state_ = {.now = now};
}

void Clock::Anchor(Time now) const {
  header_->anchor_time = now;
  header_->anchor_unix_ms = UnixMilliseconds();
}

Time Clock::FromSource() const {
  const int64_t time = source_.Read() + Bounded(header_->clock_offset);
  return After(0, std::max<int64_t>(time, 0));
}

Time Clock::Refresh() const {
  const uint64_t tick = CoarseTick();
  const Time now = Precise();
  if (source_.function == nullptr) StoreRelease(state_->tick, tick);
  return now;
}

}  // namespace slabcache::internal
