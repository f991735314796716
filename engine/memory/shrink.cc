#include "engine/memory/shrink.h"

#include <string>
#include <utility>

#include "engine/memory/eviction.h"
#include "engine/memory/expiry.h"
#include "engine/memory/index_size.h"
#include "engine/memory/rebalancer.h"
#include "engine/memory/room.h"
#include "engine/memory/unused_tags.h"
#include "engine/write/entry.h"

namespace slabcache::internal {
namespace {

bool FreeAnyPage(ExclusiveSession& session) {
  Core& core = session.core();
  const ClassId whole_page = core.classes().index_page_class();
  const Room room = MakeRoom(session, {whole_page, 1});
  session.ReturnAll(whole_page);
  GatherRoom(session);
  return room == Room::kMade;
}

// Requires a free page in the pool.
void EmptyPage(ExclusiveSession& session, PageId page) {
  Core& core = session.core();
  Slabs& slabs = core.slabs;
  const ClassId id = slabs.ClassOfPage(page);
  const uint32_t cut = slabs.CutChunks(page, id);
  ChunkList& free = session.free(id);
  slabs.BeginDrainOf(session, page);
  for (const uint32_t needed = slabs.page_state(page).allocated;
       free.count < needed;) {
    session.Require(slabs.Allocate(session, id, needed - free.count, free,
                                   /*pages_to_keep=*/0) > 0);
  }
  for (uint32_t position = 0;
       position < cut && free.count > 0 && slabs.draining() == page;) {
    const Chunk chunk = slabs.ChunkAt(page, id, position);
    if (core.classes().HoldsItems(id)) {
      position += MoveChunks(session, page, id, position, cut - position);
      continue;
    }
    if (id == core.classes().overflow_class()) {
      core.index.MoveOverflowBucket(session, chunk, free);
    } else {
      core.index.MovePage(session, session, chunk,
                          slabs.Pop(session, free, id));
    }
    ++position;
  }
  session.ReturnAll(id);
  session.ReturnAll(core.classes().overflow_class());
  session.Require(slabs.ClassOfPage(page) == kNoClass);
}

void MoveToClass(Session& session, Chunk head, ClassId id) {
  Core& core = session.core();
  // A copy, since finding room may move or evict the item.
  const Item item = core.items.At(head);
  const std::string key(item.key());
  const uint64_t hash = core.items.HashOfKey(item);
  session.Require(item.value_size() <= core.settings.size());
  std::string value(item.value_size(), '\0');
  session.Require(core.items.CopyRange(item, 0, value.size(), value.data()));
  const Draft draft = {key, value, item.flags(), item.deadline(), item.kind()};
  const Room room = MakeRoom(session, {id, core.items.ChunksIn(draft, id)});
  Entry entry(session, core.index.Locate(hash));
  if (!entry.FindToken(item.cas(), key)) return;
  room == Room::kMade ? entry.MoveToClass(draft, id) : entry.Evict();
}

}  // namespace

bool MergeOnePage(ExclusiveSession& session) {
  Core& core = session.core();
  const Slabs& slabs = core.slabs;
  ClassId id = core.classes().count();
  while (id != kNoClass &&
         (slabs.pages(id) == 0 || core.policy.ClassToUse(id) == id))
    --id;
  if (id == kNoClass) return false;
  const ClassId larger = core.policy.ClassToUse(id);
  PageId page = slabs.end() - 1;
  for (; slabs.ClassOfPage(page) != id; --page)
    session.Require(page != kNoPage);
  for (uint32_t position = 0;
       slabs.ClassOfPage(page) == id && position < slabs.CutChunks(page, id);
       ++position) {
    const Chunk head = HeadOf(core, slabs.ChunkAt(page, id, position));
    if (head != kNoChunk) MoveToClass(session, head, larger);
  }
  GatherRoom(session);
  return true;
}

bool WithdrawLastPage(ExclusiveSession& session) {
  Slabs& slabs = session.core().slabs;
  const PageId page = slabs.end() - 1;
  slabs.SetEnd(session, page);
  for (;;) {
    // Merging buckets may take a page for their overflow before it frees any.
    if (slabs.free_pages() > 0) FreeIndexPage(session);
    if (slabs.ClassOfPage(page) == kNoClass) break;
    if (slabs.free_pages() > 0) {
      EmptyPage(session, page);
    } else if (!FreeAnyPage(session) && slabs.ClassOfPage(page) != kNoClass) {
      slabs.SetEnd(session, page + 1);
      return false;
    }
  }
  // Only now does the page count as untouched.
  slabs.SetEnd(session, page);
  return true;
}

uint32_t PagesNeeded(const Core& core, uint32_t usable_pages) {
  const uint32_t chunks = core.slabs.allocated_item_chunks();
  const uint64_t bytes =
      uint64_t{usable_pages} * core.settings.geometry.page_size;
  // The index is taken at its densest with -M, and otherwise with some to
  // spare, so that an error evicts a little early but refuses nothing.
  const bool evicts = core.policy.evicts();
  const uint32_t buckets = evicts ? WantedBuckets(bytes, 0, chunks) / 4 * 5
                                  : chunks / Bucket::kSlots;
  uint32_t pages = (evicts ? 3 : 1) + buckets / core.index.buckets_per_page();
  uint32_t waiting = 0;
  for (ClassId id = 1; id <= core.classes().count(); ++id) {
    waiting += core.slabs.allocated_chunks(id);
    // Otherwise they are to be merged into a larger class.
    if (core.policy.ClassToUse(id) != id) continue;
    const uint32_t per_page = core.classes()[id].chunks_per_page;
    pages += (std::exchange(waiting, 0) + per_page - 1) / per_page;
  }
  return pages;
}

uint64_t ItemBytes(const Core& core) {
  uint64_t bytes = 0;
  for (ClassId id = 1; id <= core.classes().count(); ++id) {
    bytes += uint64_t{core.slabs.allocated_chunks(id)} *
             core.classes()[id].chunk_size;
  }
  return bytes;
}

bool RemoveLeastValuable(ExclusiveSession& session) {
  Core& core = session.core();
  if (SweepExpired(session, kNoClass)) return true;
  if (!core.policy.evicts()) return FreeUnusedTags(session);
  const ClassId id = core.policy.ChooseClass(kNoClass, {});
  if (id == kNoClass) return false;
  const uint32_t before = core.slabs.allocated_chunks(id);
  Evict(session, id, kNoClass);
  const uint64_t freed = uint64_t{before - core.slabs.allocated_chunks(id)} *
                         core.classes()[id].chunk_size;
  // Advance the policy's clock so that the classes take turns, but slowly, so
  // that items in use still look recent.
  constexpr uint64_t kBytesFreedPerByteOfTime = 64;
  core.policy.NoteAllocation(session, freed / kBytesFreedPerByteOfTime);
  return true;
}

}  // namespace slabcache::internal
