// Getting a value. The usual get takes no lock and writes to nothing that
// another thread reads; it is inline, because its length is the cache's speed.
#ifndef SLABCACHE_ENGINE_OPERATIONS_READ_H_
#define SLABCACHE_ENGINE_OPERATIONS_READ_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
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

inline void CountMiss(const Core& core, Ghost ghost) {
  core.read_counters.CountMiss();
  if (ghost != kNoGhost && Segmented::IsRecent(ghost, core.policy.now())) {
    core.read_counters.CountRegret(Segmented::SegmentLeftBy(ghost));
  }
}

void ApplyQueuedHits(Core& core, ClassId id);

enum class Glance {
  kHit = SLABCACHE_OK,
  kMiss = SLABCACHE_NOT_FOUND,
  kTooSmall = SLABCACHE_BUFFER_TOO_SMALL,
  kRaced,      // A writer was in the bucket.
  kNeedsLock,  // The item may be dead, which only a writer can settle.
};

// One lock-free try. `read_clock` is called only for an item with a deadline.
template <typename ReadClock>
inline Glance ReadWithoutLock(Core& core, std::string_view key,
                              const Probe& probe, const Destination& to,
                              ReadClock read_clock) {
  Chunk chunk = kNoChunk;
  Item item;
  uint64_t size = 0;
  uint32_t flags = 0;

  {
    const RacyReads racy;
    Bucket& home = *probe.home;
    const LockWord version = LoadAcquire(home.version);
    if (IsHeld(version) || probe.shape.broken()) [[unlikely]] {
      return Glance::kRaced;
    }
    auto held_still = [&] {
      std::atomic_thread_fence(std::memory_order_acquire);
      return Load(home.version) == version && core.index.shape() == probe.shape;
    };

    const Slot slot = core.index.Find(home, probe.hash, [&](Chunk candidate) {
      chunk = candidate;
      core.items.PrefetchItem(chunk);
      item = core.items.At(chunk);
      return item.HasKey(key);
    });
    if (!slot || item.kind() == Kind::kLease) [[unlikely]] {
      const Ghost ghost = Index::FindGhost(home, probe.hash);
      if (!held_still()) return Glance::kRaced;
      CountMiss(core, ghost);
      return Glance::kMiss;
    }
    size = item.value_size();
    flags = item.flags();
    const bool whole =
        size > to.capacity || core.items.CopyValue(item, size, to.buffer);
    if (!whole || !held_still()) [[unlikely]] {
      return Glance::kRaced;
    }
  }

  // A flush that ends the wait has raised its threshold first.
  const Time flush_at = LoadAcquire(core.header->flush_at);
  const Time deadline = std::min(item.deadline(), flush_at);
  if (core.IsFlushed(item)) [[unlikely]] {
    return Glance::kNeedsLock;
  }
  const Time now = deadline == kNever ? 0 : read_clock();
  if (now >= deadline) [[unlikely]] {
    return Glance::kNeedsLock;
  }
  if (to.item != nullptr) *to.item = Describe(item, size, flags, now);
  if (size > to.capacity) [[unlikely]] {
    return Glance::kTooSmall;
  }
  const ClassId id = core.slabs.ClassOf(chunk);
  core.read_counters.CountHit(id);
  if (core.policy.is_segmented()) [[likely]] {
    Segmented::Hit(core.marks.Of(chunk, id));
  } else if (core.policy.is_exact() && !core.policy.exact().Hit(chunk, id)) {
    ApplyQueuedHits(core, id);
  }
  return Glance::kHit;
}

// Starts again, after a first try that came to nothing.
slabcache_status GetSlowly(Core& core, const char* key, size_t key_size,
                           char* buffer, size_t capacity, slabcache_item* item);

template <typename ReadClock>
inline slabcache_status Get(Core& core, std::string_view key,
                            const Probe& probe, const Destination& to,
                            ReadClock read_clock) {
  const Glance glance = ReadWithoutLock(core, key, probe, to, read_clock);
  if (glance < Glance::kRaced) [[likely]] {
    return static_cast<slabcache_status>(glance);
  }
  return GetSlowly(core, key.data(), key.size(), to.buffer, to.capacity,
                   to.item);
}

inline slabcache_status Get(Core& core, std::string_view key,
                            const Destination& to) {
  return Get(core, key, core.index.Locate(core.items.Hash(key)), to,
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
