// The slab allocator: a mapping divided into equal pages, each of which is in
// the pool or cut into the equal chunks of one size class.
//
// A chunk is "out" from Take() until Give(). For every page of a class,
//   chunks_per_page = out + on the page's free list + not yet cut
// and a page with nothing out returns to the pool at once.
#ifndef SLABCACHE_SLAB_SLABS_H_
#define SLABCACHE_SLAB_SLABS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "platform/atomic.h"
#include "slab/arena.h"
#include "slab/carver.h"
#include "slab/page_list.h"
#include "slab/size_classes.h"
#include "sync/lock.h"

namespace slabcache::internal {

// The stored description of a page, and all that is needed to find its items.
// The first kMinChunkSize bytes of a chunk are zeroed before it counts as cut.
struct PageRecord {
  uint32_t chunk_size;  // 0 unless the page holds items.
  uint32_t cut_chunks;
};

// Free chunks of one class, linked through their first four bytes.
struct ChunkList {
  Chunk head;
  uint32_t count;
};

class Slabs {
 public:
  struct Page {
    ChunkList free;
    uint32_t out;
    PageId next_free;    // In the pool.
    uint64_t queued_at;  // When it last joined the back of its class's queue.
  };

  struct alignas(kCacheLine) Class {
    LockWord lock;
    PageList open;   // Pages with a chunk to spare.
    PageList queue;  // All its pages, in the order that a policy visits them.
    uint32_t pages;
    uint32_t spare;  // Chunks that the open pages can supply.
    uint32_t out;
  };

  struct Pool {
    LockWord lock;
    PageId first_free;
    PageId untouched;  // This page and all later ones were never used.
    uint32_t free_pages;
    uint32_t surplus_classes;
    uint32_t item_chunks_out;
    uint64_t allocated_bytes;
  };

  // Whether Take() may start a new page: for items, one of usable_pages().
  enum class Growth { kAllowed, kForbidden };

  Slabs(Carver& carver, const Geometry& geometry, PageRecord* records,
        std::span<const uint32_t> chunk_sizes);

  const SizeClasses& classes() const { return classes_; }
  const Geometry& geometry() const { return geometry_; }

  // ---- Addressing. None of it takes a lock. ----

  const Arena& arena() const { return arena_; }
  bool InBounds(Chunk chunk) const { return arena_.InBounds(chunk); }
  char* Address(Chunk chunk) const { return arena_.Address(chunk); }
  PageId PageOf(Chunk chunk) const { return arena_.PageOf(chunk); }
  ClassId ClassOfPage(PageId page) const { return Load(page_classes_[page]); }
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

  // ---- Lists that the caller owns. ----

  void Push(ChunkList& list, Chunk chunk) const {
    Store(Link(chunk), list.head);
    list.head = chunk;
    ++list.count;
  }
  Chunk Pop(Locker& locker, ChunkList& list, ClassId id) const {
    const Chunk chunk = list.head;
    locker.Require(list.count > 0 && InBounds(chunk) && ClassOf(chunk) == id);
    list.head = Load(Link(chunk));
    --list.count;
    return chunk;
  }
  Chunk& Link(Chunk chunk) const {
    return *reinterpret_cast<Chunk*>(Address(chunk));
  }

  // In a debug build, spoils a freed chunk's bytes, so that a later use shows.
  // AddressSanitizer cannot watch them, since lock-free readers may look there.
  void Poison([[maybe_unused]] Chunk chunk, [[maybe_unused]] ClassId id) const {
#ifndef NDEBUG
    std::memset(Address(chunk) + kMinChunkSize, 0xdd,
                classes_[id].chunk_size - kMinChunkSize);
#endif
  }

  // ---- Allocation. ----

  // While it is held, no page joins or leaves the class.
  LockWord& lock(ClassId id) const { return states_[id].lock; }

  // Adds up to `count` chunks to the list, and returns how many.
  uint32_t Take(Locker& locker, ClassId id, uint32_t count, ChunkList& list,
                Growth growth);
  // Takes back `count` chunks from the list.
  void Give(Locker& locker, ClassId id, uint32_t count, ChunkList& list);
  void Give(Locker& locker, Chunk chunk);

  // ---- Each class queues its pages, and a new one joins at the back. Time is
  // counted in the bytes that the allocator's user has reported. ----

  uint64_t now() const { return Load(pool_->allocated_bytes); }
  // Returns the time before.
  uint64_t ReportAllocation(uint64_t bytes) const {
    return FetchAdd(pool_->allocated_bytes, bytes);
  }
  PageId Front(ClassId id) const { return Load(states_[id].queue.first); }
  uint64_t QueuedAt(PageId page) const { return Load(pages_[page].queued_at); }
  // Sends the front page to the back. Requires lock(id).
  void Rotate(ClassId id) const;

  // ---- Draining: one page at a time hands out nothing, so that it empties.
  // One caller at a time begins and ends it. It also ends when the page does.

  PageId draining() const { return Load(*draining_); }
  // Drains `page`, or with kNoPage one of the class's emptiest. False if that
  // page is no longer the class's.
  bool BeginDrain(Locker& locker, ClassId id, PageId page);
  void EndDrain(Locker& locker);

  // ---- Counts. Without the locks, they may be a moment old. ----

  uint32_t pages(ClassId id) const { return Load(states_[id].pages); }
  uint32_t chunks_out(ClassId id) const { return Load(states_[id].out); }
  uint32_t spare_chunks(ClassId id) const { return Load(states_[id].spare); }
  uint32_t item_chunks_out() const { return Load(pool_->item_chunks_out); }
  uint32_t free_pages() const { return Load(pool_->free_pages); }
  // The last free page is kept for the line class while that is short of
  // chunks, since a full cache that may not evict could find it no other.
  uint32_t usable_pages() const {
    const ClassId lines = classes_.line_class();
    const uint32_t kept =
        spare_chunks(lines) < classes_[lines].chunks_per_page / 2 ? 1 : 0;
    return std::max(free_pages(), kept) - kept;
  }
  PageId untouched() const { return Load(pool_->untouched); }
  // A class of items has a surplus if packing it would free a page.
  bool HasSurplus(ClassId id) const {
    return classes_.HoldsItems(id) &&
           spare_chunks(id) >= classes_[id].chunks_per_page;
  }
  bool AnySurplus() const { return Load(pool_->surplus_classes) > 0; }

  // ---- Recovery and checking, with no other user. ----

  // The class that a page's record names, or kNoClass if it names no valid one.
  ClassId RecordedClass(PageId page) const;
  // Rebuilds everything from the records, with every cut chunk out.
  void Reset();

  const Page& page_state(PageId page) const { return pages_[page]; }
  const PageLinks* open_links() const { return open_links_; }
  const PageLinks* queue_links() const { return queue_links_; }
  const Class& class_state(ClassId id) const { return states_[id]; }
  const Pool& pool_state() const { return *pool_; }

 private:
  uint32_t SpareIn(PageId page, ClassId id) const {
    return classes_[id].chunks_per_page - pages_[page].out;
  }
  void AddSpare(ClassId id, int64_t change);
  void AddOut(ClassId id, int64_t change);
  void Enqueue(ClassId id, PageId page) const;
  void Open(ClassId id, PageId page);
  void Close(ClassId id, PageId page);
  bool AddPage(Locker& locker, ClassId id);
  void ReleasePage(Locker& locker, ClassId id, PageId page);
  void Cut(ClassId id, PageId page, uint32_t count, ChunkList& list);

  Arena arena_;
  uint16_t* page_classes_;
  SizeClasses classes_;
  Geometry geometry_;
  PageRecord* records_;
  PageId* draining_;
  Pool* pool_;
  Class* states_;
  Page* pages_;
  PageLinks* open_links_;
  PageLinks* queue_links_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_SLAB_SLABS_H_
