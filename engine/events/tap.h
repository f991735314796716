// Who is listening to a cache's events, and to which. While nobody is, an
// operation pays for one comparison.
#ifndef SLABCACHE_ENGINE_EVENTS_TAP_H_
#define SLABCACHE_ENGINE_EVENTS_TAP_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "engine/events/ring.h"
#include "engine/items/bytes.h"
#include "engine/time/clock.h"
#include "platform/atomic.h"
#include "platform/inline.h"
#include "platform/thread.h"
#include "slabcache/slabcache.h"
#include "sync/participant.h"
#include "sync/racy.h"

namespace slabcache::internal {

// These two are about no one key, so they pass every prefix and sample.
inline constexpr uint32_t kEventsOfWholeCache =
    SLABCACHE_EVENT_INVALIDATE | SLABCACHE_EVENT_FLUSH;

class Tap {
 public:
  static constexpr uint32_t kSlots = 32;

  // One listener's. Its fields hold while its bit of State::active is set.
  struct alignas(kCacheLine) Slot {
    ParticipantId owner;  // Or 0.
    uint32_t serial;      // Tells apart the listeners of one owner.
    // It wants an event if the key's hash, or else a random number, is at most
    // this.
    uint64_t limit;
    uint16_t kinds;
    bool samples_keys;
    uint8_t prefix_size;
    char prefix[44];  // The listener itself checks any more.
  };

  // Each group of kinds has its own test, so that listening for evictions does
  // not slow gets.
  enum Group { kReads, kWrites, kRemovals, kGroups };

  struct State {
    uint64_t hash_limits[kGroups];  // No listener wants a key above these.
    uint32_t active;
    // Whether anyone has listened since the cache last had no users. If so, a
    // late writer may yet touch the ring.
    bool has_been_used;
    alignas(kCacheLine) Ticket head;
    Slot slots[kSlots];
  };

  struct Filter {
    uint32_t kinds;
    std::string_view prefix;
    bool samples_keys;
    int shift;  // As for SetSampling().
  };
  struct Subscription {
    uint32_t slot, serial;
  };

  Tap(State* state, std::span<char> ring_space, uint64_t seed,
      const Clock& clock, Participant& participant)
      : state_(state),
        ring_(&state->head, ring_space, seed),
        clock_(clock),
        participant_(participant) {}

  // ---- For operations. These take no lock and no heap. ----

  bool MayWant(Group group, uint64_t hash) const {
    return hash <= Load(state_->hash_limits[group]);
  }
  // The listeners that want this event, as bits. The key's start is enough.
  // With a prefix or a random sample, every operation gets this far and few get
  // further, so it is inline.
  SLABCACHE_INLINE uint32_t Select(slabcache_event_kind kind, uint64_t hash,
                                   std::string_view key) const {
    uint32_t listeners = 0;
    for (uint32_t rest = LoadAcquire(state_->active); rest != 0;
         rest &= rest - 1) {
      const Slot& slot = state_->slots[std::countr_zero(rest)];
      const uint64_t draw = Load(slot.samples_keys) ? hash : NextRandom();
      if (((draw <= Load(slot.limit) && HasPrefix(slot, key)) ||
           (kind & kEventsOfWholeCache) != 0) &&
          (Load(slot.kinds) & kind) != 0) {
        listeners |= rest & -rest;
      }
    }
    return listeners;
  }
  // Requires that Select() gave these listeners.
  void Publish(uint32_t listeners, slabcache_event_kind kind,
               std::string_view key, uint64_t size, int64_t ttl_ms);
  // All three steps.
  void Report(Group group, slabcache_event_kind kind, uint64_t hash,
              std::string_view key, uint64_t size = 0, int64_t ttl_ms = 0) {
    if (MayWant(group, hash)) [[unlikely]] {
      if (const uint32_t listeners = Select(kind, hash, key); listeners != 0)
        Publish(listeners, kind, key, size, ttl_ms);
    }
  }

  // ---- For listeners. ----

  EventRing& ring() { return ring_; }
  bool has_listeners() const { return Load(state_->active) != 0; }
  bool has_been_used() const { return Load(state_->has_been_used); }
  void MarkUsed() { Store(state_->has_been_used, true); }

  // Requires that the ring has its space. Empty if every slot is taken.
  std::optional<Subscription> Subscribe(const Filter& filter);
  // False in a forked child, in a cache that has taken the path, and if this
  // participant was taken for dead.
  bool Holds(Subscription subscription) const;
  // These two require Holds(). It keeps one event in 2 to the power of `shift`.
  void SetSampling(Subscription subscription, int shift);
  void Unsubscribe(Subscription subscription) { Free(subscription.slot); }

  void DropDeadListeners();
  // For the cache's only user.
  void Reset() { *state_ = {}; }

 private:
  // A linear congruential generator, with Knuth's multiplier.
  static uint64_t NextRandom() {
    return this_thread.random =
               this_thread.random * 6364136223846793005 + (this_thread.id | 1);
  }

  static bool HasPrefix(const Slot& slot, std::string_view key) {
    // Another listener may be taking the slot.
    const RacyReads racy;
    const size_t size = Load(slot.prefix_size);
    return size == 0 ||
           (size <= key.size() && SameBytes(slot.prefix, key.data(), size));
  }

  void Free(uint32_t slot);
  void UpdateHashLimits();

  State* state_;
  EventRing ring_;
  const Clock& clock_;
  Participant& participant_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_EVENTS_TAP_H_
