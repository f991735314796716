// Reads the items from the stored format alone: the page records and the
// chunks. Recovery, checking and the inspector share it. It takes no lock and
// trusts nothing, so on a cache in use it is safe, though what it sees may be
// stale.
#ifndef SLABCACHE_ENGINE_RECOVERY_SCAN_H_
#define SLABCACHE_ENGINE_RECOVERY_SCAN_H_

#include <algorithm>
#include <cstdint>

#include "engine/items/item.h"
#include "engine/layout/core.h"
#include "slab/slabs.h"

namespace slabcache::internal {

// Calls visit(Chunk, Item) for each cut chunk of a page whose RecordedClass()
// is `id`, free ones too. It gets a MutableItem unless the core is const.
template <typename AnyCore, typename Visit>
void ScanPage(AnyCore& core, PageId page, ClassId id, Visit visit) {
  constexpr uint32_t kPrefetchDistance = 16;
  const uint32_t cut = core.slabs.CutChunks(page, id);
  for (uint32_t position = 0; position < cut; ++position) {
    const uint32_t ahead = std::min(position + kPrefetchDistance, cut - 1);
    Prefetch(core.items.Start(core.slabs.ChunkAt(page, id, ahead)));
    const Chunk chunk = core.slabs.ChunkAt(page, id, position);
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

// The sum of the items' hashes. Requires that none has a fault.
uint64_t SumOfItems(const Core& core);

// Whether the page's record is neither empty nor valid for that page.
bool IsPageDamaged(const Core& core, PageId page);

// The class of which this is a cut chunk, or kNoClass.
ClassId RecordedClassOfChunk(const Core& core, Chunk chunk);

// What is wrong with the contents of a chunk of class `id`, or null. A crash
// leaves nothing wrong, but a writer at work may seem to.
const char* FindItemFault(const Core& core, const Item& item, ClassId id);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_RECOVERY_SCAN_H_
