#include "engine/recovery/scan.h"

namespace slabcache::internal {

bool IsChainWhole(const Core& core, const Item& head, ClassId id) {
  bool placed = true;
  const bool whole = core.items.ForEachPiece(
      head, head.value_size(), [&](Chunk chunk, const Item& piece) {
        placed &= RecordedClassOfChunk(core, chunk) == id &&
                  !Overruns(core, piece, id);
      });
  return whole && placed;
}

uint64_t SumOfItems(const Core& core) {
  const Chunk in_journal = core.journal.target();
  uint64_t sum = 0;
  ScanChunks(core, [&](Chunk chunk, Item item, ClassId id) {
    if (chunk == in_journal) {
      item = core.journal.item();
      if (FindItemFault(core, item, id) != nullptr) return;
    }
    if (item.has_key() && !core.IsFlushed(item)) {
      sum += HashOf(core.items, item, item.deadline());
    }
  });
  return sum;
}

bool IsPageDamaged(const Core& core, PageId page) {
  // The inspector reads a header of format 1 in place, where this is 0.
  const PageId end = Load(core.header().sizing.end_page);
  const bool is_beyond_end = end != 0 && page >= end;
  return Load(core.page_record(page).chunk_size) != 0 &&
         !core.slabs.IsGap(page) &&
         (is_beyond_end || core.slabs.RecordedClass(page) == kNoClass);
}

ClassId RecordedClassOfChunk(const Core& core, Chunk chunk) {
  const Slabs& slabs = core.slabs;
  const PageId page = slabs.PageOf(chunk);
  if (!slabs.InBounds(chunk) || page < slabs.geometry().first_page) {
    return kNoClass;
  }
  const ClassId id = slabs.RecordedClass(page);
  const bool is_cut = slabs.PositionOf(chunk, id) < slabs.CutChunks(page) &&
                      slabs.IsChunkStart(chunk, id);
  return is_cut ? id : kNoClass;
}

}  // namespace slabcache::internal
