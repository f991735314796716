#include "slab/slabs.h"

#include <algorithm>

namespace slabcache::internal {

Slabs::Slabs(Carver& carver, const Geometry& geometry, PageRecord* records,
             std::span<const uint32_t> chunk_sizes)
    : arena_(carver.base(), geometry),
      page_classes_(carver.Take<uint16_t>(geometry.page_count)),
      classes_(geometry.page_size, chunk_sizes),
      geometry_(geometry),
      records_(records),
      draining_(carver.Take<PageId>()),
      pool_(carver.Take<Pool>()),
      states_(carver.Take<Class>(classes_.table_size())),
      pages_(carver.Take<Page>(geometry.page_count)),
      open_links_(carver.Take<PageLinks>(geometry.page_count)),
      queue_links_(carver.Take<PageLinks>(geometry.page_count)) {}

void Slabs::Rotate(ClassId id) const {
  const PageId page = Front(id);
  states_[id].queue.Remove(queue_links_, page);
  Enqueue(id, page);
}

uint32_t Slabs::Take(Locker& locker, ClassId id, uint32_t count,
                     ChunkList& list, Growth growth) {
  const bool may_grow =
      growth == Growth::kAllowed &&
      (classes_.HoldsItems(id) ? usable_pages() : free_pages()) > 0;
  if (spare_chunks(id) == 0 && !may_grow) return 0;

  Class& state = states_[id];
  const Lock lock(locker, state.lock);
  if (state.open.first == kNoPage && !(may_grow && AddPage(locker, id))) {
    return 0;
  }
  const PageId page = state.open.first;
  Page& source = pages_[page];
  count = std::min(count, SpareIn(page, id));
  const uint32_t reused = std::min(count, source.free.count);
  Cut(id, page, count - reused, list);
  for (uint32_t i = 0; i < reused; ++i)
    Push(list, Pop(locker, source.free, id));

  source.out += count;
  AddOut(id, count);
  AddSpare(id, -int64_t{count});
  if (SpareIn(page, id) == 0) Close(id, page);
  return count;
}

void Slabs::Give(Locker& locker, ClassId id, uint32_t count, ChunkList& list) {
  if (count == 0) return;
  const Lock lock(locker, states_[id].lock);
  for (uint32_t i = 0; i < count; ++i) {
    const Chunk chunk = Pop(locker, list, id);
    const PageId page = PageOf(chunk);
    if (page != draining()) {
      if (SpareIn(page, id) == 0) Open(id, page);
      AddSpare(id, 1);
    }
    Push(pages_[page].free, chunk);
    if (--pages_[page].out == 0) ReleasePage(locker, id, page);
  }
  AddOut(id, -int64_t{count});
}

void Slabs::Give(Locker& locker, Chunk chunk) {
  ChunkList list = {};
  Push(list, chunk);
  Give(locker, ClassOf(chunk), 1, list);
}

bool Slabs::BeginDrain(Locker& locker, ClassId id, PageId page) {
  const Lock lock(locker, states_[id].lock);
  if (page == kNoPage) {
    constexpr int kCandidates = 16;
    PageId candidate = page = states_[id].open.last;
    for (int i = 0; i < kCandidates && candidate != kNoPage; ++i) {
      if (pages_[candidate].out < pages_[page].out) page = candidate;
      candidate = open_links_[candidate].previous;
    }
  }
  if (ClassOfPage(page) != id) return false;
  if (SpareIn(page, id) > 0) Close(id, page);
  Store(*draining_, page);
  return true;
}

void Slabs::EndDrain(Locker& locker) {
  const PageId page = draining();
  const ClassId id = ClassOfPage(page);
  if (id == kNoClass) return;
  const Lock lock(locker, states_[id].lock);
  if (LoadAcquire(*draining_) != page) return;
  Store(*draining_, kNoPage);
  if (SpareIn(page, id) > 0) Open(id, page);
}

ClassId Slabs::RecordedClass(PageId page) const {
  const uint32_t size = LoadAcquire(records_[page].chunk_size);
  if (size == 0 || size > classes_.largest()) return kNoClass;
  const ClassId id = classes_.For(size);
  const bool valid = classes_[id].chunk_size == size &&
                     CutChunks(page) <= classes_[id].chunks_per_page;
  return valid ? id : kNoClass;
}

void Slabs::Reset() {
  Store(*draining_, kNoPage);
  *pool_ = {.untouched = geometry_.first_page};
  std::fill_n(states_, classes_.table_size(), Class{});
  for (PageId page = geometry_.page_count; page-- > 0;) {
    const bool usable = page >= geometry_.first_page;
    const ClassId id =
        usable && CutChunks(page) > 0 ? RecordedClass(page) : kNoClass;
    Store(page_classes_[page], id);
    pages_[page] = {};
    if (id != kNoClass) {
      pool_->untouched = std::max(pool_->untouched, page + 1);
      pages_[page].out = CutChunks(page);
      ++states_[id].pages;
      Enqueue(id, page);
      AddOut(id, pages_[page].out);
      if (SpareIn(page, id) > 0) Open(id, page);
    } else if (usable) {
      Store(records_[page].chunk_size, 0);
      ++pool_->free_pages;
      if (page < pool_->untouched) {
        pages_[page].next_free = pool_->first_free;
        pool_->first_free = page;
      }
    }
  }
}

void Slabs::AddSpare(ClassId id, int64_t change) {
  const bool had_surplus = HasSurplus(id);
  Store(states_[id].spare, spare_chunks(id) + change);
  if (HasSurplus(id) != had_surplus) {
    FetchAdd(pool_->surplus_classes, had_surplus ? -1 : 1);
  }
}

void Slabs::AddOut(ClassId id, int64_t change) {
  Store(states_[id].out, chunks_out(id) + change);
  if (classes_.HoldsItems(id)) FetchAdd(pool_->item_chunks_out, change);
}

void Slabs::Enqueue(ClassId id, PageId page) const {
  Store(pages_[page].queued_at, now());
  states_[id].queue.Append(queue_links_, page);
}

// Pages are filled from the front and join at the back, which gives a page that
// is losing its items the longest time to empty.
void Slabs::Open(ClassId id, PageId page) {
  states_[id].open.Append(open_links_, page);
  AddSpare(id, SpareIn(page, id));
}

void Slabs::Close(ClassId id, PageId page) {
  states_[id].open.Remove(open_links_, page);
  AddSpare(id, -int64_t{SpareIn(page, id)});
}

bool Slabs::AddPage(Locker& locker, ClassId id) {
  PageId page = kNoPage;
  {
    const Lock lock(locker, pool_->lock);
    if (free_pages() == 0) return false;
    Store(pool_->free_pages, free_pages() - 1);
    page = pool_->first_free;
    if (page != kNoPage) {
      pool_->first_free = pages_[page].next_free;
    } else {
      page = untouched();
      Store(pool_->untouched, page + 1);
    }
  }
  pages_[page].free = {};
  Store(records_[page].cut_chunks, 0);
  if (classes_.HoldsItems(id)) {
    StoreRelease(records_[page].chunk_size, classes_[id].chunk_size);
  }
  Store(page_classes_[page], id);
  Store(states_[id].pages, pages(id) + 1);
  Enqueue(id, page);
  Open(id, page);
  return true;
}

void Slabs::ReleasePage(Locker& locker, ClassId id, PageId page) {
  if (page == draining()) {
    StoreRelease(*draining_, kNoPage);
  } else {
    Close(id, page);
  }
  states_[id].queue.Remove(queue_links_, page);
  Store(states_[id].pages, pages(id) - 1);
  Store(page_classes_[page], kNoClass);
  Store(records_[page].chunk_size, 0);

  const Lock lock(locker, pool_->lock);
  pages_[page].next_free = pool_->first_free;
  pool_->first_free = page;
  Store(pool_->free_pages, free_pages() + 1);
}

// Cutting only what is asked for leaves the rest of the page untouched.
void Slabs::Cut(ClassId id, PageId page, uint32_t count, ChunkList& list) {
  const uint32_t first = CutChunks(page);
  // Backwards, so that the list hands them out in address order.
  for (uint32_t position = first + count; position-- > first;) {
    const Chunk chunk = ChunkAt(page, id, position);
    auto* words = reinterpret_cast<uint64_t*>(Address(chunk));
    for (size_t i = 0; i < kMinChunkSize / sizeof *words; ++i) {
      Store(words[i], 0);
    }
    Push(list, chunk);
  }
  StoreRelease(records_[page].cut_chunks, first + count);
}

}  // namespace slabcache::internal
