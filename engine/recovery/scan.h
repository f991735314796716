// Reads the items from the stored format alone: the page records and the
// chunks. Recovery, checking and the inspector share it. It takes no lock and
// trusts nothing, so on a cache in use it is safe, though what it sees may be
// stale.
#ifndef SLABCACHE_ENGINE_RECOVERY_SCAN_H_
#define SLABCACHE_ENGINE_RECOVERY_SCAN_H_

#include <cstdint>

#include "engine/items/extension.h"
#include "engine/items/item.h"
#include "engine/layout/core.h"
#include "slab/slabs.h"

namespace slabcache::internal {

// Calls visit(Chunk, Item) for each cut chunk of a page whose RecordedClass()
// is `id`, free ones too. It gets a MutableItem unless the core is const.
template <typename AnyCore, typename Visit>
void ScanPage(AnyCore& core, PageId page, ClassId id, Visit visit) {
  constexpr uint32_t kPrefetchDistance = 32;
  const uint32_t step = core.classes()[id].chunk_size / kChunkAlignment;
  Chunk chunk = core.slabs.ChunkAt(page, id, 0);
  for (uint32_t left = core.slabs.CutChunks(page, id); left > 0;
       --left, chunk += step) {
    if (left > kPrefetchDistance)
      core.items.PrefetchKey(chunk + kPrefetchDistance * step);
    visit(chunk, core.items.At(chunk));
  }
}

// Calls visit(Chunk, Item, ClassId) for each cut chunk of the cache.
template <typename AnyCore, typename Visit>
void ScanChunks(AnyCore& core, Visit visit) {
  const Geometry& geometry = core.settings.geometry;
  for (PageId page = geometry.first_page; page < geometry.page_count; ++page) {
    const ClassId id = core.slabs.RecordedClass(page);
    if (id == kNoClass) continue;
    ScanPage(core, page, id,
             [&visit, id](Chunk chunk, auto item) { visit(chunk, item, id); });
  }
}

// A crash can leave two items with one key. This says whether the one that
// ScanChunks() visits later is the one to keep. A new value beats the replaced
// one, and the two copies of an item that was being moved are alike.
inline bool Supersedes(const Item& later, const Item& earlier) {
  return IsLive(later.kind()) && !IsLive(earlier.kind());
}

// The sum of the items' hashes. Requires that none has a fault.
uint64_t SumOfItems(const Core& core);

// Whether the page's record is neither empty nor valid for that page.
bool IsPageDamaged(const Core& core, PageId page);

// The class of which this is a cut chunk, or kNoClass.
ClassId RecordedClassOfChunk(const Core& core, Chunk chunk);

inline bool Overruns(const Core& core, const Item& item, ClassId id) {
  return core.items.prefix() + item.extent() > core.classes()[id].chunk_size;
}

bool IsChainWhole(const Core& core, const Item& head, ClassId id);

// What is wrong with the contents of a chunk of class `id`, or null. A crash
// leaves nothing wrong, but a writer at work may seem to.
inline const char* FindItemFault(const Core& core, const Item& item,
                                 ClassId id) {
  if (item.kind() == Kind::kFree) return nullptr;
  if (Overruns(core, item, id)) return "it is longer than its chunk";
  if (item.kind() == Kind::kPiece) return nullptr;
  // A lease is runtime state, which another build may have written.
  const Extension extension(item);
  if (!extension.is_valid() && item.kind() != Kind::kLease)
    return "its extension is invalid";
  const bool is_long = extension.key_tail_size() > 0;
  if (is_long ? item.key().size() != kStoredLongKeySize
              : item.key().size() - 1 >= kLongestShortKey) {
    return "its key's size is invalid";
  }
  if (item.kind() == Kind::kTag && (item.key().size() != sizeof(TagDigest) ||
                                    item.value_size() != sizeof(uint64_t))) {
    return "it is not a tag's record";
  }
  if (item.cas() == 0 || item.cas() >= Load(core.header().cas_ceiling)) {
    return "its CAS token was never issued";
  }
  if (item.chained() && !IsChainWhole(core, item, id)) {
    return "its chain of pieces is broken";
  }
  return nullptr;
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_RECOVERY_SCAN_H_
