#include "engine/recovery/scan.h"

#include "slabcache/slabcache.h"

namespace slabcache::internal {
namespace {

bool Overruns(const Core& core, const Item& item, ClassId id) {
  return core.items.prefix() + item.extent() > core.classes()[id].chunk_size;
}

bool IsChainWhole(const Core& core, const Item& head, ClassId id) {
  bool placed = true;
  const bool whole = core.items.ForEachPiece(
      head, head.value_size(), [&](Chunk chunk, const Item& piece) {
        placed &= RecordedClassOfChunk(core, chunk) == id &&
                  !Overruns(core, piece, id);
      });
  return whole && placed;
}

}  // namespace

bool IsPageDamaged(const Core& core, PageId page) {
  return Load(core.page_record(page).chunk_size) != 0 &&
         core.slabs.RecordedClass(page) == kNoClass;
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

const char* FindItemFault(const Core& core, const Item& item, ClassId id) {
  if (item.kind() == Kind::kFree) return nullptr;
  if (item.kind() > Kind::kPiece) return "its kind is unknown";
  if (Overruns(core, item, id)) return "it is longer than its chunk";
  if (item.kind() == Kind::kPiece) return nullptr;
  if (item.key().empty() || item.key().size() > SLABCACHE_MAX_KEY_SIZE) {
    return "its key's size is not 1 to 250";
  }
  if (item.cas() == 0 || item.cas() >= Load(core.header().cas_ceiling)) {
    return "its CAS token was never issued";
  }
  if (item.value_size() > core.settings.max_value_size &&
      item.kind() != Kind::kLease) {
    return "its value is larger than -I";
  }
  if (item.chained() && !IsChainWhole(core, item, id)) {
    return "its chain of pieces is broken";
  }
  return nullptr;
}

}  // namespace slabcache::internal
