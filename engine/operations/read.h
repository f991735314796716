// Getting a value. The usual get takes no lock, and writes only to a counter
// and to the item's mark or its class's queue of hits. It is inline, because
// its length is the cache's speed.
#ifndef SLABCACHE_ENGINE_OPERATIONS_READ_H_
#define SLABCACHE_ENGINE_OPERATIONS_READ_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "engine/index/optimistic_read.h"
#include "engine/layout/core.h"
#include "slabcache/slabcache.h"
#include "sync/racy.h"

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
  const Time left = now >= item.deadline() ? 1 : item.deadline() - now;
  return {size, item.cas(),
          item.deadline() == kNever ? 0 : static_cast<int64_t>(left), flags};
}

inline void CountMiss(Core& core, Ghost ghost) {
  core.read_counters.CountMiss();
  core.policy.Miss(ghost);
}

void ApplyQueuedHits(Core& core, ClassId id);

enum class ReadResult {
  kHit = SLABCACHE_OK,
  kMiss = SLABCACHE_NOT_FOUND,
  kTooSmall = SLABCACHE_BUFFER_TOO_SMALL,
  kRetry,      // A writer was in the bucket, or the case is not a usual one.
  kNeedsLock,  // The item may be dead, which only a writer can settle.
};

// The usual cases are a miss, and a hit on one chunk that fits the buffer.
enum class Cases { kUsual, kAll };

// One lock-free try.
//
// While the CPU waits for the item to arrive, it can run about 200 instructions
// ahead. If few enough depend on the item, it reaches the caller's next get and
// starts that one's cache miss too. So whatever does not need the item comes
// before the first load from it.
template <Cases kCases>
ReadResult ReadWithoutLock(Core& core, std::string_view key, const Probe& probe,
                           Time now, const Destination& to) {
  if (core.IsFlushDue(now)) [[unlikely]] {
    return ReadResult::kNeedsLock;
  }
  if (probe.state.broken()) [[unlikely]] {
    return ReadResult::kRetry;
  }
  Policy::Use use = {};
  {
    const RacyReads racy;
    const Bucket& home = *probe.home;
    const OptimisticRead read(core.index, probe);
    if (read.is_held()) [[unlikely]] {
      return ReadResult::kRetry;
    }

    Item item;
    const BucketSlot slot = core.index.Find(home, probe.hash, [&](Chunk chunk) {
      const ClassId id = core.slabs.ClassOf(chunk);
      core.items.PrefetchItem(chunk, core.classes()[id].chunk_size);
      use = core.policy.PrepareHit(chunk, id);
      item = core.items.At(chunk);
      return item.HasKey(key);
    });
    if (!slot || item.kind() == Kind::kLease) [[unlikely]] {
      const Ghost ghost = Index::FindGhost(home, probe.hash);
      if (!read.Validate()) return ReadResult::kRetry;
      CountMiss(core, ghost);
      return ReadResult::kMiss;
    }
    if (now >= item.deadline() || core.IsFlushed(item)) [[unlikely]] {
      return read.Validate() ? ReadResult::kNeedsLock : ReadResult::kRetry;
    }
    if (kCases == Cases::kUsual &&
        (item.chained() || item.value_size() > to.capacity)) [[unlikely]] {
      return ReadResult::kRetry;
    }
    const uint64_t size = item.value_size();
    if (to.item != nullptr) *to.item = Describe(item, size, item.flags(), now);
    if (size > to.capacity) {
      return read.Validate() ? ReadResult::kTooSmall : ReadResult::kRetry;
    }
    if (!core.items.CopyValue(item, size, to.buffer) || !read.Validate())
        [[unlikely]] {
      return ReadResult::kRetry;
    }
  }
  core.read_counters.CountHit(use.id);
  if (!core.policy.Hit(use)) [[unlikely]] {
    ApplyQueuedHits(core, use.id);
  }
  return ReadResult::kHit;
}

// A get in any case, with every retry that it needs.
slabcache_status GetSlowly(Core& core, const char* key, size_t key_size,
                           char* buffer, size_t capacity, slabcache_item* item);

inline slabcache_status Get(Core& core, std::string_view key,
                            const Probe& probe, Time now,
                            const Destination& to) {
  const ReadResult result =
      ReadWithoutLock<Cases::kUsual>(core, key, probe, now, to);
  if (result < ReadResult::kRetry) [[likely]] {
    return static_cast<slabcache_status>(result);
  }
  return GetSlowly(core, key.data(), key.size(), to.buffer, to.capacity,
                   to.item);
}

inline slabcache_status Get(Core& core, std::string_view key,
                            const Destination& to) {
  const Probe probe = core.index.Locate(core.items.Hash(key));
  // The clock is read while the bucket arrives.
  Prefetch(probe.home);
  return Get(core, key, probe, core.clock.Now(), to);
}

void GetMany(Core& core, std::span<slabcache_lookup> lookups);

slabcache_status GetAndTouch(Core& core, std::string_view key, int64_t ttl_ms,
                             const Destination& to);

// SLABCACHE_OK if the key has a value. It counts as no use, hit or miss.
slabcache_status Contains(Core& core, std::string_view key, Time now);

// As slabcache_get_allocated().
slabcache_status GetAllocated(Core& core, std::string_view key, void** value,
                              slabcache_item* item);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_READ_H_
