// One caller's stream of a cache's events.
#ifndef SLABCACHE_ENGINE_STORAGE_LISTENER_H_
#define SLABCACHE_ENGINE_STORAGE_LISTENER_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "engine/events/sampler.h"
#include "engine/events/tap.h"
#include "engine/storage/connection.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

class Listener {
 public:
  // The options have been checked.
  explicit Listener(const slabcache_listen_options& options);

  // The first to start gives the ring its space, and the last to stop takes it
  // back. A listener that no longer IsListening() may start again.
  absl::Status Start(Connection& connection);
  absl::Status Stop(Connection& connection);
  bool IsListening(const Core& core) const {
    return subscription_ && core.tap.Holds(*subscription_);
  }

  // False if no event is waiting. The key lasts until the next call. Requires
  // IsListening().
  bool Next(Core& core, slabcache_event& event);
  uint64_t lost() const { return lost_; }
  uint32_t weight() const { return uint32_t{1} << sampler_.shift(); }

 private:
  // False if the next event may yet be finished.
  bool SkipUnreadable(const EventRing& ring);
  void ApplyPendingShift(const Core& core, Ticket reached);
  void ChooseShift(Core& core);

  const uint32_t kinds_;
  const std::string prefix_;
  const bool samples_keys_;
  std::optional<Tap::Subscription> subscription_;

  Ticket next_ = 0;
  Ticket end_ = 0;  // The head, when it was last looked at.
  EventRecord record_;
  // Since when the next event has been claimed but not written, or 0.
  int64_t waiting_since_us_ = 0;
  uint64_t read_ = 0;
  uint64_t taken_ = 0;  // Those of them that were for this listener.
  uint64_t lost_ = 0;
  uint64_t offered_ = 0;  // Those taken, and their likely share of those lost.

  Sampler sampler_;
  // The shift that applied to the events being read. Those from `changed_at_`
  // on have the sampler's.
  int shift_ = 0;
  Ticket changed_at_ = 0;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_LISTENER_H_
