// Getting a value. The usual get takes no lock and writes to nothing that
// another thread reads; it is inline, because its length is the cache's speed.
#ifndef SLABCACHE_ENGINE_OPERATIONS_READ_H_
#define SLABCACHE_ENGINE_OPERATIONS_READ_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "engine/core/core.h"
#include "engine/core/racy.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Where a get puts what it finds.
struct Destination {
  char* buffer;
  size_t capacity;
  slabcache_item* item;  // May be null.
};

inline slabcache_item Describe(const Item& item, uint64_t size, uint32_t flags,
                               Time now) {
  // A live item's deadline may be just past, and 0 would mean never.
  const int64_t left = static_cast<int64_t>(item.deadline() - now);
  return {size, item.cas(),
          item.deadline() == kNever ? 0 : std::max<int64_t>(left, 1), flags};
}

inline void CountMiss(const Core& core, std::optional<Ghost> ghost) {
  core.read_counters.CountMiss();
  if (!ghost) return;
  if (const auto segment = Segmented::Recall(*ghost, core.policy.now())) {
    core.read_counters.CountRegret(*segment);
  }
}

enum class Glance {
  kHit = SLABCACHE_OK,
  kMiss = SLABCACHE_NOT_FOUND,
  kTooSmall = SLABCACHE_BUFFER_TOO_SMALL,
  kRaced,      // A writer was in the bucket.
  kNeedsLock,  // The item may be dead, which only a writer can settle.
};

// One lock-free try. `read_clock` is called only for an item with a deadline.
template <typename ReadClock>
[[gnu::always_inline]] inline Glance ReadWithoutLock(const Core& core,
                                                     std::string_view key,
                                                     uint64_t hash,
                                                     const Destination& to,
                                                     ReadClock read_clock) {
  const RacyReads racy;
  const Shape shape = core.index.shape();
  Bucket& home = core.index.Home(shape, hash);
  const LockWord version = LoadAcquire(home.version);
  if (IsHeld(version) || shape.broken()) [[unlikely]] {
    return Glance::kRaced;
  }
  auto held_still = [&] {
    std::atomic_thread_fence(std::memory_order_acquire);
    return Load(home.version) == version && core.index.shape() == shape;
  };

  Chunk chunk = kNoChunk;
  Item item;
  const Slot slot = core.index.Find(home, hash, [&](Chunk candidate) {
    chunk = candidate;
    item = core.items.At(chunk);
    __builtin_prefetch(item.start() + kCacheLine);
    __builtin_prefetch(item.start() + 2 * kCacheLine);
    return item.HasKey(key);
  });
  if (!slot || item.kind() == Kind::kLease) {
    const std::optional<Ghost> ghost = Index::FindGhost(home, hash);
    if (!held_still()) return Glance::kRaced;
    CountMiss(core, ghost);
    return Glance::kMiss;
  }

  const Time deadline =
      std::min(item.deadline(), LoadAcquire(core.header->flush_at));
  const Time now = deadline == kNever ? 0 : read_clock();
  if (now >= deadline || core.IsFlushed(item)) [[unlikely]] {
    return Glance::kNeedsLock;
  }
  const uint64_t size = item.value_size();
  const uint32_t flags = item.flags();
  const bool fits = size <= to.capacity;
  const bool whole = !fits || core.items.CopyValue(item, size, to.buffer);
  if (!whole || !held_still()) [[unlikely]] {
    return Glance::kRaced;
  }
  if (to.item != nullptr) *to.item = Describe(item, size, flags, now);
  if (!fits) [[unlikely]] {
    return Glance::kTooSmall;
  }
  const ClassId id = core.slabs.ClassOf(chunk);
  if (core.policy.is_segmented()) Segmented::Hit(core.marks.Of(chunk, id));
  core.read_counters.CountHit(id);
  return Glance::kHit;
}

// Finishes a get whose first try ended in `glance`.
slabcache_status GetSlowly(Core& core, std::string_view key, uint64_t hash,
                           const Destination& to, Glance glance);

template <typename ReadClock>
[[gnu::always_inline]] inline slabcache_status Get(Core& core,
                                                   std::string_view key,
                                                   uint64_t hash,
                                                   const Destination& to,
                                                   ReadClock read_clock) {
  // Exact order cannot be kept without a lock.
  const Glance glance = core.policy.is_exact()
                            ? Glance::kNeedsLock
                            : ReadWithoutLock(core, key, hash, to, read_clock);
  if (glance < Glance::kRaced) [[likely]] {
    return static_cast<slabcache_status>(glance);
  }
  return GetSlowly(core, key, hash, to, glance);
}

[[gnu::always_inline]] inline slabcache_status Get(Core& core,
                                                   std::string_view key,
                                                   const Destination& to) {
  return Get(core, key, core.items.Hash(key), to,
             [&core] { return core.clock.Now(); });
}

void GetMany(Core& core, std::span<slabcache_lookup> lookups);

slabcache_status GetAndTouch(Core& core, std::string_view key, int64_t ttl_ms,
                             const Destination& to);

// As slabcache_get_allocated().
slabcache_status GetAllocated(Core& core, std::string_view key, void** value,
                              slabcache_item* item);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_READ_H_
