#include "engine/events/tap.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "engine/items/bytes.h"

namespace slabcache::internal {
namespace {

constexpr uint32_t kReadKinds = SLABCACHE_EVENT_HIT | SLABCACHE_EVENT_MISS;
constexpr uint32_t kKindsOf[Tap::kGroups] = {
    kReadKinds,
    SLABCACHE_EVENT_STORE | SLABCACHE_EVENT_TOUCH | SLABCACHE_EVENT_DELETE_MISS,
    SLABCACHE_EVENT_REMOVALS};

}  // namespace

void Tap::Publish(uint32_t listeners, slabcache_event_kind kind,
                  std::string_view key, uint64_t size, int64_t ttl_ms) {
  EventRecord record;
  record.time = clock_.Latest();
  record.size = size;
  record.ttl_ms = ttl_ms;
  record.listeners = listeners;
  record.kind = kind;
  record.key_size = key.size();
  CopyBytes(record.key, key.data(), key.size());
  ring_.Append(record);
}

std::optional<Tap::Subscription> Tap::Subscribe(const Filter& filter) {
  static constinit std::atomic<uint32_t> next_serial = 0;
  for (uint32_t number = 0; number < kSlots; ++number) {
    Slot& slot = state_->slots[number];
    if (!CompareExchange(slot.owner, 0, participant_.id())) continue;
    const uint32_t serial = ++next_serial;
    Store(slot.serial, serial);
    Store(slot.limit, UINT64_MAX >> filter.shift);
    Store(slot.kinds, filter.kinds);
    Store(slot.samples_keys, filter.samples_keys);
    Store(slot.prefix_size,
          filter.prefix.copy(slot.prefix, sizeof slot.prefix));
    Update(state_->active, [&](uint32_t bits) { return bits | 1U << number; });
    UpdateHashLimits();
    return Subscription{number, serial};
  }
  return std::nullopt;
}

bool Tap::Holds(Subscription subscription) const {
  const Slot& slot = state_->slots[subscription.slot];
  return Load(slot.owner) == participant_.id() &&
         Load(slot.serial) == subscription.serial;
}

void Tap::SetSampling(Subscription subscription, int shift) {
  Store(state_->slots[subscription.slot].limit, UINT64_MAX >> shift);
  UpdateHashLimits();
}

void Tap::DropDeadListeners() {
  if (!has_been_used()) return;
  for (uint32_t number = 0; number < kSlots; ++number) {
    ParticipantId& word = state_->slots[number].owner;
    const ParticipantId owner = Load(word);
    // It takes the slot first, so that no one else frees it a second time.
    if (owner != 0 && participant_.LivenessOf(owner) == Liveness::kDead &&
        CompareExchange(word, owner, participant_.id())) {
      Free(number);
    }
  }
}

void Tap::Free(uint32_t slot) {
  Update(state_->active, [&](uint32_t bits) { return bits & ~(1U << slot); });
  UpdateHashLimits();
  StoreRelease(state_->slots[slot].owner, 0);
}

// Several threads may update a limit at once. Each computes it again after its
// store, so the last store is correct.
void Tap::UpdateHashLimits() {
  for (int group = 0; group < kGroups; ++group) {
    for (;;) {
      FullFence();
      uint64_t limit = 0;
      for (uint32_t rest = Load(state_->active); rest != 0; rest &= rest - 1) {
        const Slot& slot = state_->slots[std::countr_zero(rest)];
        if ((Load(slot.kinds) & kKindsOf[group]) == 0) continue;
        limit = std::max(
            limit, Load(slot.samples_keys) ? Load(slot.limit) : UINT64_MAX);
      }
      if (Load(state_->hash_limits[group]) == limit) break;
      Store(state_->hash_limits[group], limit);
    }
  }
}

}  // namespace slabcache::internal
