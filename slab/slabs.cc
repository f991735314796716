#include "slab/slabs.h"

#include <algorithm>
#include <utility>

namespace slabcache::internal {

uint32_t Slabs::Allocate(Locker& locker, ClassId id, uint32_t count,
                         ChunkList& list, uint32_t pages_to_keep) {
  if (spare_chunks(id) == 0 && free_pages() <= pages_to_keep) return 0;

  const Class& state = state_.classes[id];
  const ClassLock lock(locker, *this, id);
  if (state.partial.first == kNoPage && !AddPage(lock, pages_to_keep)) return 0;
  const PageId page = state.partial.first;
  Page& source = state_.pages[page];
  count = std::min(count, SpareIn(page, id));
  const uint32_t reused = std::min(count, source.free.count);
  Cut(lock, page, count - reused, list);
  for (uint32_t i = 0; i < reused; ++i)
    Push(list, Pop(locker, source.free, id));

  source.allocated += count;
  AddAllocated(id, count);
  AddSpare(id, -int64_t{count});
  if (SpareIn(page, id) == 0) RemoveFromPartial(id, page);
  return count;
}

uint32_t Slabs::Free(Locker& locker, ClassId id, uint32_t count,
                     ChunkList& list) {
  if (count == 0) return 0;
  const ClassLock lock(locker, *this, id);
  const uint32_t pages_before = pages(id);
  uint32_t new_spare = 0;  // Counted in bulk, but before a page takes it away.
  for (uint32_t i = 0; i < count; ++i) {
    const Chunk chunk = Pop(locker, list, id);
    const PageId page = PageOf(chunk);
    if (page != draining()) {
      if (SpareIn(page, id) == 0) AddToPartial(id, page);
      ++new_spare;
    }
    Push(state_.pages[page].free, chunk);
    if (--state_.pages[page].allocated > 0) continue;
    AddSpare(id, std::exchange(new_spare, 0));
    ReleasePage(lock, page);
  }
  AddSpare(id, new_spare);
  AddAllocated(id, -int64_t{count});
  return pages_before - pages(id);
}

void Slabs::Free(Locker& locker, Chunk chunk) {
  ChunkList list = {};
  Push(list, chunk);
  Free(locker, ClassOf(chunk), 1, list);
}

bool Slabs::BeginDrain(Locker& locker, ClassId id) {
  const ClassLock lock(locker, *this, id);
  if (!HasSurplus(id)) return false;
  constexpr int kCandidates = 16;
  PageId page = state_.classes[id].partial.last;
  PageId candidate = page;
  for (int i = 0; i < kCandidates && candidate != kNoPage; ++i) {
    if (state_.pages[candidate].allocated < state_.pages[page].allocated)
      page = candidate;
    candidate = state_.links[candidate].previous;
  }
  RemoveFromPartial(id, page);
  Store(*state_.draining, page);
  return true;
}

void Slabs::BeginDrainOf(Locker& locker, PageId page) {
  const ClassLock lock(locker, *this, ClassOfPage(page));
  if (SpareIn(page, lock.id()) > 0) RemoveFromPartial(lock.id(), page);
  Store(*state_.draining, page);
}

void Slabs::EndDrain(Locker& locker) {
  const PageId page = draining();
  const ClassId id = ClassOfPage(page);
  if (id == kNoClass) return;
  const ClassLock lock(locker, *this, id);
  if (LoadAcquire(*state_.draining) != page) return;
  Store(*state_.draining, kNoPage);
  if (SpareIn(page, id) > 0) AddToPartial(id, page);
}

void Slabs::SetEnd(const WritersStopped&, PageId end) {
  Pool& pool = *state_.pool;
  const auto [first, last] = std::minmax({end, this->end()});
  const int change = end == last ? 1 : -1;
  for (PageId page = first; page < last; ++page) {
    if (IsGap(page)) continue;
    AddAsOwner(state_.usable->count, change);
    if (ClassOfPage(page) != kNoClass) continue;
    AddAsOwner(pool.free_pages, change);
    if (page >= untouched()) continue;
    change > 0 ? pool.free.Append(state_.links, page)
               : pool.free.Remove(state_.links, page);
  }
  Store(state_.usable->end, end);
  while (untouched() > end && ClassOfPage(untouched() - 1) == kNoClass) {
    Store(pool.untouched, untouched() - 1);
  }
}

ClassId Slabs::RecordedClass(PageId page) const {
  const uint32_t size = LoadAcquire(records_[page].chunk_size);
  if (size == 0 || size > classes_.largest()) return kNoClass;
  const ClassId id = classes_.For(size);
  const bool valid = classes_[id].chunk_size == size &&
                     CutChunks(page) <= classes_[id].chunks_per_page;
  return valid ? id : kNoClass;
}

void Slabs::ClearRecords() {
  for (PageId page = 0; page < geometry_.page_count; ++page) {
    if (page < geometry_.first_page || !IsGap(page)) {
      Store(records_[page].chunk_size, 0);
    }
  }
}

void Slabs::Reset(const WritersStopped&, PageId end) {
  Store(*state_.draining, kNoPage);
  // Field by field, since statistics are read meanwhile.
  Pool& pool = *state_.pool;
  pool.lock = 0;
  pool.free = {};
  Store(pool.untouched, geometry_.first_page);
  Store(pool.free_pages, 0);
  Store(pool.surplus_classes, 0);
  Store(pool.allocated_item_chunks, 0);
  for (Class& state : std::span(state_.classes, classes_.table_size())) {
    state.lock = 0;
    state.partial = {};
    Store(state.pages, 0);
    Store(state.spare, 0);
    Store(state.allocated, 0);
  }
  uint32_t usable_pages = 0;
  for (PageId page = geometry_.page_count; page-- > 0;) {
    const bool usable =
        page >= geometry_.first_page && page < end && !IsGap(page);
    usable_pages += usable ? 1 : 0;
    const ClassId id =
        usable && CutChunks(page) > 0 ? RecordedClass(page) : kNoClass;
    Store(state_.page_classes[page], id);
    state_.pages[page] = {};
    if (id != kNoClass) {
      Store(pool.untouched, std::max(untouched(), page + 1));
      state_.pages[page].allocated = CutChunks(page);
      Store(state_.classes[id].pages, pages(id) + 1);
      AddAllocated(id, state_.pages[page].allocated);
      if (SpareIn(page, id) > 0) AddToPartial(id, page);
      continue;
    }
    if (!IsGap(page)) Store(records_[page].chunk_size, 0);
    if (usable) {
      Store(pool.free_pages, free_pages() + 1);
      if (page < untouched()) pool.free.Append(state_.links, page);
    }
  }
  Store(state_.usable->end, end);
  Store(state_.usable->count, usable_pages);
}

void Slabs::AddSpare(ClassId id, int64_t change) {
  const bool had_surplus = HasSurplus(id);
  Store(state_.classes[id].spare, spare_chunks(id) + change);
  if (HasSurplus(id) != had_surplus) {
    FetchAdd(state_.pool->surplus_classes, had_surplus ? -1 : 1);
  }
}

void Slabs::AddAllocated(ClassId id, int64_t change) {
  Store(state_.classes[id].allocated, allocated_chunks(id) + change);
  if (classes_.HoldsItems(id))
    FetchAdd(state_.pool->allocated_item_chunks, change);
}

// Pages are filled from the front and join at the back, which gives a page that
// is losing its items the longest time to empty.
void Slabs::AddToPartial(ClassId id, PageId page) {
  state_.classes[id].partial.Append(state_.links, page);
  AddSpare(id, SpareIn(page, id));
}

void Slabs::RemoveFromPartial(ClassId id, PageId page) {
  state_.classes[id].partial.Remove(state_.links, page);
  AddSpare(id, -int64_t{SpareIn(page, id)});
}

bool Slabs::AddPage(const ClassLock& lock, uint32_t pages_to_keep) {
  const ClassId id = lock.id();
  PageId page = kNoPage;
  {
    const Lock pool_lock(lock.locker(), state_.pool->lock);
    if (free_pages() <= pages_to_keep) return false;
    Store(state_.pool->free_pages, free_pages() - 1);
    page = state_.pool->free.last;
    if (page != kNoPage) {
      state_.pool->free.Remove(state_.links, page);
    } else {
      for (page = untouched(); IsGap(page);) ++page;
      Store(state_.pool->untouched, page + 1);
    }
  }
  state_.pages[page].free = {};
  Store(records_[page].cut_chunks, 0);
  if (classes_.HoldsItems(id)) {
    StoreRelease(records_[page].chunk_size, classes_[id].chunk_size);
  }
  Store(state_.page_classes[page], id);
  Store(state_.classes[id].pages, pages(id) + 1);
  if (observer_ != nullptr && classes_.HoldsItems(id)) {
    observer_->AddPage(lock, page);
  }
  AddToPartial(id, page);
  return true;
}

void Slabs::ReleasePage(const ClassLock& lock, PageId page) {
  const ClassId id = lock.id();
  if (page == draining()) {
    StoreRelease(*state_.draining, kNoPage);
  } else {
    RemoveFromPartial(id, page);
  }
  if (observer_ != nullptr && classes_.HoldsItems(id)) {
    observer_->RemovePage(lock, page);
  }
  Store(state_.classes[id].pages, pages(id) - 1);
  Store(state_.page_classes[page], kNoClass);
  Store(records_[page].chunk_size, 0);
  if (page >= end()) return;

  const Lock pool_lock(lock.locker(), state_.pool->lock);
  state_.pool->free.Append(state_.links, page);
  Store(state_.pool->free_pages, free_pages() + 1);
}

// Cutting only what is asked for leaves the rest of the page untouched.
void Slabs::Cut(const ClassLock& lock, PageId page, uint32_t count,
                ChunkList& list) {
  const uint32_t first = CutChunks(page);
  // Backwards, so that the list hands them out in address order.
  for (uint32_t position = first + count; position-- > first;) {
    const Chunk chunk = ChunkAt(page, lock.id(), position);
    auto* words = reinterpret_cast<uint64_t*>(Address(chunk));
    for (size_t i = 0; i < kMinChunkSize / sizeof *words; ++i) {
      Store(words[i], 0);
    }
    Push(list, chunk);
  }
  StoreRelease(records_[page].cut_chunks, first + count);
}

}  // namespace slabcache::internal
