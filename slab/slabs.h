// The slab allocator: a mapping divided into equal pages, each of which is in
// the pool or cut into the equal chunks of one size class.
//
// For every page of a class,
//   chunks_per_page = allocated + on the page's free list + not yet cut
// and a page with nothing allocated returns to the pool at once.
#ifndef SLABCACHE_SLAB_SLABS_H_
#define SLABCACHE_SLAB_SLABS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "platform/atomic.h"
#include "slab/arena.h"
#include "slab/page_list.h"
#include "slab/size_classes.h"
#include "sync/lock.h"

namespace slabcache::internal {

// The stored description of a page, and all that is needed to find its items.
// The first kMinChunkSize bytes of a chunk are zeroed before it counts as cut.
struct PageRecord {
  // The page lies where the cache's tables were before it grew. A process that
  // has yet to follow may still write there, so it never holds anything.
  static constexpr uint32_t kGap = UINT32_MAX;

  uint32_t chunk_size;  // 0 or kGap unless the page holds items.
  uint32_t cut_chunks;
};

// Free chunks of one class, linked through their first four bytes.
struct ChunkList {
  Chunk head;
  uint32_t count;
};

class Slabs;

// Holds one class's lock, so that no page joins or leaves the class. A function
// that takes one may be called only under that lock.
class ClassLock {
 public:
  inline ClassLock(Locker& locker, Slabs& slabs, ClassId id);

  ClassId id() const { return id_; }
  Locker& locker() const { return locker_; }

 private:
  Locker& locker_;
  const ClassId id_;
  const Lock lock_;
};

// Learns of each page that joins or leaves a class of items.
class PageObserver {
 public:
  virtual void AddPage(const ClassLock& lock, PageId page) = 0;
  virtual void RemovePage(const ClassLock& lock, PageId page) = 0;

 protected:
  ~PageObserver() = default;
};

class Slabs {
 public:
  struct Page {
    ChunkList free;
    uint32_t allocated;
  };

  struct alignas(kCacheLine) Class {
    LockWord lock;
    PageList partial;  // Pages with a chunk to spare.
    uint32_t pages;
    uint32_t spare;  // Chunks that the partial pages can supply.
    uint32_t allocated;
  };

  struct Pool {
    LockWord lock;
    PageList free;     // Those before `untouched`. The last is used first.
    PageId untouched;  // This page and all later ones take no memory yet.
    uint32_t free_pages;
    uint32_t surplus_classes;
    uint32_t allocated_item_chunks;
  };

  // The pages within the memory limit.
  struct Usable {
    PageId end;
    uint32_t count;
  };

  // Its state in the mapping. Arrays have an entry for each page or class.
  struct Regions {
    uint16_t* page_classes;
    PageId* draining;
    Usable* usable;
    Pool* pool;
    Class* classes;
    Page* pages;
    PageLinks* links;  // In a class's partial pages, or in the pool.
  };

  // For Allocate(): start no new page.
  static constexpr uint32_t kKeepAllPages = UINT32_MAX;

  Slabs(char* base, const Geometry& geometry, PageRecord* records,
        const SizeClasses& classes, const Regions& regions)
      : arena_(base, geometry),
        state_(regions),
        classes_(classes),
        geometry_(geometry),
        records_(records) {}

  void set_observer(PageObserver& observer) { observer_ = &observer; }

  const SizeClasses& classes() const { return classes_; }
  const Geometry& geometry() const { return geometry_; }

  // ---- Addressing. None of it takes a lock. ----

  const Arena& arena() const { return arena_; }
  bool InBounds(Chunk chunk) const { return arena_.InBounds(chunk); }
  char* Address(Chunk chunk) const { return arena_.Address(chunk); }
  PageId PageOf(Chunk chunk) const { return arena_.PageOf(chunk); }
  ClassId ClassOfPage(PageId page) const {
    return Load(state_.page_classes[page]);
  }
  // Requires InBounds().
  ClassId ClassOf(Chunk chunk) const { return ClassOfPage(PageOf(chunk)); }
  Chunk ChunkAt(PageId page, ClassId id, uint32_t position) const {
    return arena_.FirstChunkOf(page) +
           position * (classes_[id].chunk_size / kChunkAlignment);
  }
  uint32_t PositionOf(Chunk chunk, ClassId id) const {
    return arena_.PositionIn(chunk, classes_[id]);
  }
  bool IsChunkStart(Chunk chunk, ClassId id) const {
    return arena_.IsChunkStart(chunk, classes_[id]);
  }
  uint32_t CutChunks(PageId page) const {
    return LoadAcquire(records_[page].cut_chunks);
  }
  // The same, but within that class's page even if the page is of another.
  uint32_t CutChunks(PageId page, ClassId id) const {
    return std::min(CutChunks(page), classes_[id].chunks_per_page);
  }
  bool IsGap(PageId page) const {
    return Load(records_[page].chunk_size) == PageRecord::kGap;
  }

  // ---- Lists that the caller owns. Others may read only their counts. ----

  void Push(ChunkList& list, Chunk chunk) {
    Store(*reinterpret_cast<Chunk*>(Address(chunk)), list.head);
    list.head = chunk;
    Store(list.count, list.count + 1);
  }
  Chunk Pop(Locker& locker, ChunkList& list, ClassId id) {
    const Chunk chunk = list.head;
    locker.Require(list.count > 0 && InBounds(chunk) && ClassOf(chunk) == id);
    list.head = NextFree(chunk);
    Store(list.count, list.count - 1);
    return chunk;
  }
  Chunk NextFree(Chunk chunk) const {
    return Load(*reinterpret_cast<Chunk*>(Address(chunk)));
  }

  // In a debug build, spoils a freed chunk's bytes, so that a later use shows.
  // AddressSanitizer cannot watch them, since lock-free readers may look there.
  void Poison([[maybe_unused]] Chunk chunk, [[maybe_unused]] ClassId id) {
#ifndef NDEBUG
    std::memset(Address(chunk) + kMinChunkSize, 0xdd,
                classes_[id].chunk_size - kMinChunkSize);
#endif
  }

  // ---- Allocation. ----

  // Adds up to `count` chunks to the list, and returns how many. It starts a
  // new page only if the pool has more than `pages_to_keep`.
  uint32_t Allocate(Locker& locker, ClassId id, uint32_t count, ChunkList& list,
                    uint32_t pages_to_keep);
  // Takes back `count` chunks from the list. Returns how many pages that freed.
  uint32_t Free(Locker& locker, ClassId id, uint32_t count, ChunkList& list);
  void Free(Locker& locker, Chunk chunk);

  // ---- Draining: one page at a time hands out nothing, so that it empties.
  // One caller at a time begins and ends it. It also ends when the page does.

  PageId draining() const { return Load(*state_.draining); }
  // Drains one of the class's emptiest pages. False if it has no surplus.
  bool BeginDrain(Locker& locker, ClassId id);
  // Drains this page, which must belong to a class.
  void BeginDrainOf(Locker& locker, PageId page);
  void EndDrain(Locker& locker);

  // ---- Resizing. ----

  PageId end() const { return Load(state_.usable->end); }
  uint32_t usable_pages() const { return Load(state_.usable->count); }
  uint64_t usable_bytes() const {
    return uint64_t{usable_pages()} * geometry_.page_size;
  }
  // From now on, the pool has only pages before `end`. A later page that is in
  // use stays with its class until it is empty.
  void SetEnd(const WritersStopped&, PageId end);

  // ---- Counts. Without the locks, they may be a moment old. ----

  uint32_t pages(ClassId id) const { return Load(class_state(id).pages); }
  uint32_t allocated_chunks(ClassId id) const {
    return Load(class_state(id).allocated);
  }
  uint32_t spare_chunks(ClassId id) const {
    return Load(class_state(id).spare);
  }
  uint32_t allocated_item_chunks() const {
    return Load(pool_state().allocated_item_chunks);
  }
  uint32_t free_pages() const { return Load(pool_state().free_pages); }
  PageId untouched() const { return Load(pool_state().untouched); }
  // The first class of items, from `id` on, that has a spare chunk; or
  // kNoClass.
  ClassId FindSpare(ClassId id) const {
    const std::span rest(&class_state(id), &class_state(classes_.count() + 1));
    const auto found = std::ranges::find_if(
        rest, [](const Class& state) { return Load(state.spare) > 0; });
    return found != rest.end() ? id + (found - rest.begin()) : kNoClass;
  }
  // A class of items has a surplus if packing it would free a page.
  bool HasSurplus(ClassId id) const {
    return classes_.HoldsItems(id) &&
           spare_chunks(id) >= classes_[id].chunks_per_page;
  }
  bool AnySurplus() const { return Load(pool_state().surplus_classes) > 0; }

  // ---- Recovery and checking. ----

  // The class that a page's record names, or kNoClass if it names no valid one.
  ClassId RecordedClass(PageId page) const;
  // Rebuilds everything from the records, with every cut chunk allocated. The
  // observer is not told. `end` is as for SetEnd().
  void Reset(const WritersStopped&, PageId end);
  // Requires that the page is not usable yet.
  void MarkGap(PageId page) { records_[page] = {PageRecord::kGap, 0}; }
  // Empties every page's record. Reset() must follow.
  void ClearRecords();

  const Page& page_state(PageId page) const { return state_.pages[page]; }
  const PageLinks* links() const { return state_.links; }
  const Class& class_state(ClassId id) const { return state_.classes[id]; }
  const Pool& pool_state() const { return *state_.pool; }

 private:
  friend class ClassLock;

  uint32_t SpareIn(PageId page, ClassId id) const {
    return classes_[id].chunks_per_page - page_state(page).allocated;
  }
  // These four require the class's lock, or that writers are stopped.
  void AddSpare(ClassId id, int64_t change);
  void AddAllocated(ClassId id, int64_t change);
  void AddToPartial(ClassId id, PageId page);
  void RemoveFromPartial(ClassId id, PageId page);

  bool AddPage(const ClassLock& lock, uint32_t pages_to_keep);
  void ReleasePage(const ClassLock& lock, PageId page);
  void Cut(const ClassLock& lock, PageId page, uint32_t count, ChunkList& list);

  Arena arena_;
  Regions state_;
  SizeClasses classes_;
  Geometry geometry_;
  PageRecord* records_;
  PageObserver* observer_ = nullptr;
};

ClassLock::ClassLock(Locker& locker, Slabs& slabs, ClassId id)
    : locker_(locker), id_(id), lock_(locker, slabs.state_.classes[id].lock) {}

}  // namespace slabcache::internal

#endif  // SLABCACHE_SLAB_SLABS_H_
