// Getting a value. The usual get takes no lock, and writes only to a counter
// and to the item's mark or its thread's queue of hits. It is inline, because
// its length is the cache's speed.
#ifndef SLABCACHE_ENGINE_OPERATIONS_READ_H_
#define SLABCACHE_ENGINE_OPERATIONS_READ_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "engine/index/optimistic_read.h"
#include "engine/items/extension.h"
#include "engine/layout/core.h"
#include "engine/operations/value_buffer.h"
#include "platform/inline.h"
#include "platform/prefetch.h"
#include "slabcache/slabcache.h"
#include "sync/racy.h"

namespace slabcache::internal {

// Where a get puts what it finds.
struct Destination {
  char* buffer;
  size_t capacity;
  slabcache_item* item;  // May be null.
};

// A get in its most general form.
struct Reading {
  // Returns room for that many bytes of the item's value, or null.
  using Allocator = absl::FunctionRef<char*(uint64_t, const slabcache_item&)>;

  Destination to;
  // The part of the value that is wanted.
  uint64_t offset = 0;
  uint64_t size = UINT64_MAX;
  std::optional<Allocator> allocate = {};  // In place of the buffer.
  // A value this far past its TTL is wanted too, with a ttl_ms of -1.
  int64_t stale_ms = 0;
};

inline slabcache_item Describe(const Item& item, uint64_t size, Time deadline,
                               Time now) {
  // A live item's deadline may be just past, and 0 would mean never.
  const Time left = now >= deadline ? 1 : deadline - now;
  return {size, item.cas(), deadline == kNever ? 0 : static_cast<int64_t>(left),
          item.flags()};
}
inline slabcache_item Describe(const Item& item, const Extension& extension,
                               Time now) {
  const uint64_t size = item.value_size();
  return Describe(item, size - std::min<uint64_t>(size, extension.size()),
                  extension.FreshUntil(item.deadline()), now);
}

// Gives the listeners a hit or a miss. It looks the item up again, which spares
// the usual get from keeping the item's size and TTL in registers.
void PublishRead(Core& core, uint32_t listeners, slabcache_event_kind kind,
                 std::string_view key, uint64_t hash);

SLABCACHE_INLINE inline void ReportRead(Core& core, slabcache_event_kind kind,
                                        std::string_view key, uint64_t hash) {
  if (core.tap.MayWant(Tap::kReads, hash)) [[unlikely]] {
    if (const uint32_t listeners = core.tap.Select(kind, hash, key))
        [[unlikely]] {
      PublishRead(core, listeners, kind, key, hash);
    }
  }
}

inline void CountMiss(Core& core, std::string_view key, uint64_t hash,
                      Ghost ghost) {
  core.CountMiss();
  core.policy.Miss(ghost);
  ReportRead(core, SLABCACHE_EVENT_MISS, key, hash);
}

void RecordUseAsWriter(Core& core, Chunk chunk, ClassId id);

enum class ReadResult {
  kHit = SLABCACHE_OK,
  kMiss = SLABCACHE_NOT_FOUND,
  kTooSmall = SLABCACHE_BUFFER_TOO_SMALL,
  kRetry,      // A writer was in the bucket, or the case is not a usual one.
  kNeedsLock,  // Only a writer can remove a dead item, or apply a flush.
};

// Whether the get is over, in which case the result is also its status.
inline bool IsFinal(ReadResult result) { return result < ReadResult::kRetry; }

// The steps that all lock-free reads share. Read the clock just after the
// first, while the bucket is on its way from memory.
SLABCACHE_INLINE inline Probe StartLookup(const Core& core,
                                          std::string_view key) {
  const Probe probe = core.index.Locate(core.items.Hash(key));
  Prefetch(probe.home);
  return probe;
}
inline Policy::Use StartReading(const Core& core, Chunk chunk) {
  const ClassId id = core.slabs.ClassOf(chunk);
  core.items.PrefetchItem(chunk, core.classes()[id].chunk_size);
  return core.policy.PrepareHit(chunk, id);
}
SLABCACHE_INLINE inline ReadResult FinishMiss(Core& core, std::string_view key,
                                              const Probe& probe,
                                              const OptimisticRead& read) {
  const Ghost ghost = Index::FindGhost(*probe.home, probe.hash);
  if (!read.Validate()) return ReadResult::kRetry;
  CountMiss(core, key, probe.hash, ghost);
  return ReadResult::kMiss;
}
inline void RecordUse(Core& core, const Policy::Use& use) {
  if (!core.policy.TryHit(use)) [[unlikely]] {
    RecordUseAsWriter(core, use.chunk, use.id);
  }
}

// The bookkeeping of a hit, in two steps: what can be found out before the item
// is read, and what is written once the read has proved valid.
class PendingHit {
 public:
  SLABCACHE_INLINE void Prepare(Core& core, Chunk chunk, uint64_t hash) {
    use_ = StartReading(core, chunk);
    counter_ = nullptr;
    if (core.policy.marks_hits() && !core.tap.MayWant(Tap::kReads, hash))
        [[likely]] {
      counter_ = core.OwnHitCounter(use_.id);
      Prefetch(counter_);
    }
  }

  SLABCACHE_INLINE void Record(Core& core, std::string_view key,
                               uint64_t hash) const {
    if (counter_ != nullptr) [[likely]] {
      AddAsOwner(*counter_, 1);
      Policy::MarkHit(use_);
    } else {
      core.CountHit(use_.id);
      RecordUse(core, use_);
      ReportRead(core, SLABCACHE_EVENT_HIT, key, hash);
    }
  }

 private:
  Policy::Use use_ = {};
  // Null unless a count and a mark are all that the hit needs. It needs more
  // with another policy, with a listener, or if the thread has no row.
  uint64_t* counter_ = nullptr;
};

// One lock-free try at the usual cases: a short key that is missing, or whose
// item IsUsual(). copy(item, read) copies its value out, or returns false to
// leave that to Read().
//
// While the CPU waits for the item to arrive, it can run about 200 instructions
// ahead. If few enough depend on the item, it reaches the caller's next get and
// starts that one's cache miss too. So whatever does not need the item comes
// before the first load from it.
template <typename Copy>
SLABCACHE_INLINE ReadResult ReadUsualCase(Core& core, std::string_view key,
                                          const Probe& probe, Time now,
                                          Copy copy) {
  if (core.IsFlushDue(now) || probe.state.broken() ||
      key.size() > kLongestShortKey) [[unlikely]] {
    return ReadResult::kRetry;
  }
  PendingHit hit;
  {
    const RacyReads racy;
    const OptimisticRead read(core.index, probe);
    if (read.is_held()) [[unlikely]] {
      return ReadResult::kRetry;
    }
    Item item;
    const BucketSlot slot =
        core.index.Find(*probe.home, probe.hash, [&](Chunk chunk) {
          hit.Prepare(core, chunk, probe.hash);
          item = core.items.At(chunk);
          return item.HasKey(key);
        });
    if (!slot) [[unlikely]] {
      return FinishMiss(core, key, probe, read);
    }
    if (!item.IsUsual(now) || core.IsFlushed(item) || !copy(item, read) ||
        !read.Validate()) [[unlikely]] {
      return ReadResult::kRetry;
    }
  }
  hit.Record(core, key, probe.hash);
  return ReadResult::kHit;
}

// A get in any case, with every retry that it needs.
slabcache_status Read(Core& core, std::string_view key, const Reading& reading);
// The same, with all of its arguments in registers.
slabcache_status GetSlowly(Core& core, const char* key, size_t key_size,
                           char* buffer, size_t capacity, slabcache_item* item);

SLABCACHE_INLINE inline slabcache_status Get(Core& core, std::string_view key,
                                             const Probe& probe, Time now,
                                             const Destination& to) {
  auto copy = [&](const Item& item, const OptimisticRead&) {
    const std::string_view value = item.value();
    if (value.size() > to.capacity) [[unlikely]] {
      return false;
    }
    if (to.item != nullptr)
      *to.item = Describe(item, value.size(), item.deadline(), now);
    CopyBytes(to.buffer, value.data(), value.size());
    return true;
  };
  const ReadResult result = ReadUsualCase(core, key, probe, now, copy);
  if (IsFinal(result)) [[likely]] {
    return static_cast<slabcache_status>(result);
  }
  return GetSlowly(core, key.data(), key.size(), to.buffer, to.capacity,
                   to.item);
}

SLABCACHE_INLINE inline slabcache_status Get(Core& core, std::string_view key,
                                             const Destination& to) {
  const Probe probe = StartLookup(core, key);
  return Get(core, key, probe, core.clock.Now(), to);
}

// Gets a whole value. `allocate` and `stale_ms` are as in Reading.
template <typename Allocator>
SLABCACHE_INLINE slabcache_status GetInto(Core& core, std::string_view key,
                                          const Probe& probe, Time now,
                                          Allocator allocate,
                                          slabcache_item& found,
                                          int64_t stale_ms = 0) {
  bool is_refused = false;
  auto copy = [&](const Item& item, const OptimisticRead& read) {
    const std::string_view value = item.value();
    found = Describe(item, value.size(), item.deadline(), now);
    if (!read.Validate()) return false;
    char* const buffer = allocate(value.size(), found);
    is_refused = buffer == nullptr;
    if (!is_refused) CopyBytes(buffer, value.data(), value.size());
    return !is_refused;
  };
  const ReadResult result = ReadUsualCase(core, key, probe, now, copy);
  if (IsFinal(result)) [[likely]] {
    return static_cast<slabcache_status>(result);
  }
  if (is_refused) return SLABCACHE_BUFFER_TOO_SMALL;
  return Read(
      core, key,
      {.to = {.item = &found}, .allocate = allocate, .stale_ms = stale_ms});
}

template <typename Allocator>
SLABCACHE_INLINE slabcache_status GetInto(Core& core, std::string_view key,
                                          Allocator allocate,
                                          slabcache_item& found,
                                          int64_t stale_ms = 0) {
  const Probe probe = StartLookup(core, key);
  return GetInto(core, key, probe, core.clock.Now(), allocate, found, stale_ms);
}

// GetInto(), which leaves the buffer with no value unless it succeeds.
slabcache_status GetBuffered(Core& core, std::string_view key,
                             ValueBuffer& value, slabcache_item& item,
                             int64_t stale_ms = 0);

// With an allocator, each lookup's `buffer` is its context.
void GetMany(Core& core, std::span<slabcache_lookup> lookups,
             slabcache_allocator allocator);

slabcache_status GetAndTouch(Core& core, std::string_view key, int64_t ttl_ms,
                             const Reading& reading);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_READ_H_
