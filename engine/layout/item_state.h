// Whether an item still counts, given the time, the flushes and its tags.
#ifndef SLABCACHE_ENGINE_LAYOUT_ITEM_STATE_H_
#define SLABCACHE_ENGINE_LAYOUT_ITEM_STATE_H_

#include <algorithm>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "engine/items/extension.h"
#include "engine/layout/core.h"

namespace slabcache::internal {

enum class ItemState {
  kFresh,
  kStale,    // Past its TTL, but kept for the callers that load its key.
  kNoValue,  // A lease, or a tag's record.
  kDead,
  kUnknown,  // A writer was in the bucket of one of its tags.
};

struct TagRecord {
  Chunk chunk = kNoChunk;  // Or there is none.
  uint64_t token = 0;
  bool is_certain = true;  // False if a writer stayed in its bucket.
};

// It takes no lock, so it is safe with the bucket `held` locked.
TagRecord FindTag(const Core& core, const TagDigest& digest,
                  const Bucket* held = nullptr);

using TagFinder = absl::FunctionRef<TagRecord(const TagDigest&)>;

// The functions that are not inline take the item by value, so that a caller on
// the path of plain items can keep its own in registers.
ItemState StateOf(const Core& core, Item item, Time now, TagFinder find_tag);

inline ItemState StateOf(const Core& core, const Item& item, Time now,
                         const Bucket* held = nullptr) {
  if (item.kind() == Kind::kPlain) [[likely]] {
    return core.IsFlushed(item) || core.clock.HasPassed(item.deadline(), now)
               ? ItemState::kDead
               : ItemState::kFresh;
  }
  return StateOf(core, item, now, [&](const TagDigest& digest) {
    return FindTag(core, digest, held);
  });
}

// The same for a lookup, which also counts as a use of the item's tags. It
// passes their records to `use`.
ItemState UseTagsOf(const Core& core, Item item, Time now,
                    absl::FunctionRef<void(Chunk, ClassId)> use,
                    const Bucket* held = nullptr);

// Whether a stale item is recent enough for a caller that gives this period.
inline bool IsWithinStalePeriod(const Core& core, const Item& item,
                                int64_t stale_ms, Time now) {
  const Time end = After(Extension(item).FreshUntil(item.deadline()), stale_ms);
  return !core.clock.HasPassed(std::min(end, item.deadline()), now);
}

// When the item's memory may be reclaimed. That is its deadline, unless its key
// is being loaded. A lookup waits for a load however long it takes.
Time ReclaimTime(Item item);

// Whether a load that is in flight may be lost without it: a lease, a stale
// item or a tag's record. A lapsed lease counts only while its latest
// holder lives.
bool IsNeededByLoad(const Core& core, Item item, Time now);

inline bool IsReclaimable(const Core& core, const Item& item, ItemState state,
                          Time now) {
  return state == ItemState::kDead ||
         (state != ItemState::kFresh &&
          core.clock.HasPassed(ReclaimTime(item), now));
}
inline bool IsReclaimable(const Core& core, const Item& item, Time now,
                          const Bucket* held = nullptr) {
  return IsReclaimable(core, item, StateOf(core, item, now, held), now);
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_LAYOUT_ITEM_STATE_H_
