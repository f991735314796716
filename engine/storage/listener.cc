#include "engine/storage/listener.h"

#include <cmath>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "engine/status_macros.h"
#include "engine/storage/space.h"
#include "platform/clock.h"

namespace slabcache::internal {
namespace {

// A writer that has taken this long over one event has probably died.
constexpr int64_t kPatienceMicroseconds = 200'000;

constexpr int kMostLooksAtHead = 8;
constexpr uint64_t kEventsPerAdjustment = 4096;

}  // namespace

Listener::Listener(const slabcache_listen_options& options)
    : kinds_(options.kinds != 0 ? options.kinds : SLABCACHE_EVENT_ALL),
      prefix_(std::string_view(static_cast<const char*>(options.prefix),
                               options.prefix_size)),
      samples_keys_(options.sampling == SLABCACHE_SAMPLE_KEYS),
      sampler_(options.max_rate, options.min_weight,
               /*may_widen=*/!samples_keys_) {}

absl::Status Listener::Start(Connection& connection) {
  const NoCancellation no_cancellation;
  SLABCACHE_ASSIGN_OR_RETURN(const auto lock, connection.TakeResizeLock());
  Core& core = connection.core();
  core.tap.MarkUsed();
  // A dead listener may hold the last free place. An idle ring may hold events
  // from before the tap was reset, whose tickets will recur.
  DropDeadListenersAndIdleRing(connection.image());
  if (absl::Status status = ReserveEventRing(core); !status.ok()) {
    DropDeadListenersAndIdleRing(connection.image());
    return {status.code(),
            absl::StrCat("listening needs ", core.event_ring.size,
                         " more bytes in the cache's file, which its file "
                         "system did not give")};
  }
  next_ = end_ = core.tap.ring().head();
  shift_ = sampler_.shift();
  subscription_ = core.tap.Subscribe({kinds_, prefix_, samples_keys_, shift_});
  if (!subscription_) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the cache has ", Tap::kSlots, " listeners, and can have no more"));
  }
  sampler_.Restart(offered_, core.clock.Latest());
  return absl::OkStatus();
}

absl::Status Listener::Stop(Connection& connection) {
  if (!IsListening(connection.core()) && connection.core().IsCurrent())
    return absl::OkStatus();
  const NoCancellation no_cancellation;
  // Without the lock, the ring keeps its space until the next open or resize.
  const auto lock = connection.TakeResizeLock();
  if (IsListening(connection.core()))
    connection.core().tap.Unsubscribe(*subscription_);
  if (lock.ok()) DropDeadListenersAndIdleRing(connection.image());
  return lock.status();
}

bool Listener::Next(Core& core, slabcache_event& event) {
  const EventRing& ring = core.tap.ring();
  // Other listeners' events, or writers that keep overtaking it, must not keep
  // it here for ever.
  for (int looks = 0; looks < kMostLooksAtHead;) {
    if (ring.IsToCome(next_, end_)) {
      end_ = ring.head();
      ++looks;
      if (!ring.IsToCome(next_, end_)) continue;
      // A growth leaves behind any last events that came to the old ring.
      next_ = end_;
      break;
    }
    if (!ring.Read(next_, record_)) {
      ++looks;
      if (SkipUnreadable(ring)) continue;
      break;
    }
    next_ = EventRing::After(record_);
    waiting_since_us_ = 0;
    ++read_;
    ApplyPendingShift(core, record_.ticket);
    if ((record_.listeners >> subscription_->slot & 1) == 0) continue;
    const bool is_about_key = (record_.kind & kEventsOfWholeCache) == 0;
    const std::string_view key(record_.key, record_.key_size);
    // The slot's last owner may have been the one that wanted it.
    if ((record_.kind & kinds_) == 0 ||
        (is_about_key && !key.starts_with(prefix_))) {
      continue;
    }
    event = {.kind = static_cast<slabcache_event_kind>(record_.kind),
             .weight = is_about_key ? uint32_t{1} << shift_ : 1,
             .key = key.data(),
             .key_size = key.size(),
             .size = record_.size,
             .ttl_ms = record_.ttl_ms,
             .time_ms = static_cast<int64_t>(record_.time)};
    ++offered_;
    if (++taken_ % kEventsPerAdjustment == 0) ChooseShift(core);
    return true;
  }
  ApplyPendingShift(core, next_);
  ChooseShift(core);
  return false;
}

bool Listener::SkipUnreadable(const EventRing& ring) {
  if (!ring.IsFarBehind(next_)) {
    const int64_t now = MonotonicMicroseconds();
    if (waiting_since_us_ == 0) waiting_since_us_ = now;
    if (now - waiting_since_us_ < kPatienceMicroseconds) return false;
  }
  end_ = ring.head();
  const Ticket later = ring.SkipPast(next_, end_, record_);
  const auto skipped = static_cast<uint32_t>(later - next_);
  lost_ += skipped;
  offered_ += std::llround(skipped * (taken_ + 1.0) / (read_ + 1.0));
  next_ = later;
  waiting_since_us_ = 0;
  return true;
}

// A change is judged only by the events that came after it.
void Listener::ApplyPendingShift(const Core& core, Ticket reached) {
  if (shift_ == sampler_.shift() ||
      static_cast<int32_t>(reached - changed_at_) < 0) {
    return;
  }
  shift_ = sampler_.shift();
  sampler_.Restart(offered_, core.clock.Latest());
}

void Listener::ChooseShift(Core& core) {
  if (shift_ != sampler_.shift()) return;
  sampler_.Update(offered_, core.clock.Latest());
  if (shift_ == sampler_.shift()) return;
  core.tap.SetSampling(*subscription_, sampler_.shift());
  changed_at_ = core.tap.ring().head();
}

}  // namespace slabcache::internal
