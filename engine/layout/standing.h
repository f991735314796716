// Whether an item still counts, given the time, the flushes and its tags.
#ifndef SLABCACHE_ENGINE_LAYOUT_STANDING_H_
#define SLABCACHE_ENGINE_LAYOUT_STANDING_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "engine/items/extension.h"
#include "engine/layout/core.h"

namespace slabcache::internal {

enum class Standing {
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
Standing StandingOf(const Core& core, Item item, Time now, TagFinder find_tag);

inline Standing StandingOf(const Core& core, const Item& item, Time now,
                           const Bucket* held = nullptr) {
  if (item.kind() == Kind::kLive) [[likely]] {
    return core.IsFlushed(item) || core.clock.HasPassed(item.deadline(), now)
               ? Standing::kDead
               : Standing::kFresh;
  }
  return StandingOf(core, item, now, [&](const TagDigest& digest) {
    return FindTag(core, digest, held);
  });
}

// The same for a lookup, which also counts as a use of the item's tags.
Standing UseTagsOf(Core& core, Item item, Time now,
                   const Bucket* held = nullptr);

// When the item's memory may be reclaimed. That is its deadline, unless its key
// is being loaded. A lookup waits for a load however long it takes.
Time ReclaimTime(Item item);

// Tells the sweep for dead items of one that is in the page.
inline void NoteDeadline(Core& core, PageId page, const Item& item) {
  core.expiry.Note(page, ReclaimTime(item));
  if (IsExtended(item.kind()) && Extension(item).tag_count() > 0)
    core.expiry.NoteTagged(page);
}

inline bool IsReclaimable(const Core& core, const Item& item, Time now,
                          const Bucket* held = nullptr) {
  const Standing standing = StandingOf(core, item, now, held);
  return standing == Standing::kDead ||
         (standing != Standing::kFresh &&
          core.clock.HasPassed(ReclaimTime(item), now));
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_LAYOUT_STANDING_H_
