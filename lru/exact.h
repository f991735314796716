// Exact least-recently-used order: a doubly linked list for each class, through
// the first bytes of its chunks. A chunk's mark is the tick of its last use,
// which lets classes be compared.
#ifndef SLABCACHE_LRU_EXACT_H_
#define SLABCACHE_LRU_EXACT_H_

#include <algorithm>
#include <cstddef>
#include <span>

#include "lru/marks.h"
#include "slab/atomic.h"
#include "slab/carver.h"
#include "slab/lock.h"
#include "slab/slabs.h"

namespace slabcache::internal {

// The caller of a method that names a chunk keeps that chunk from being freed.
class Exact {
 public:
  struct Links {
    Chunk newer, older;
  };

  struct alignas(kCacheLine) List {
    LockWord lock;
    // The list is a ring through kNoChunk, whose links these are: `older` is
    // the newest chunk, and `newer` the oldest.
    Links ends;
  };

  Exact(Carver& carver, const Slabs& slabs, const Marks& marks)
      : marks_(marks),
        slabs_(slabs),
        lists_(carver.Take<List>(slabs.classes().table_size())) {}

  void Reset() { std::fill_n(lists_, slabs_.classes().table_size(), List{}); }

  void Admit(Locker& locker, Chunk chunk, ClassId id, Tick now) const {
    const Lock lock(locker, lists_[id].lock);
    MakeNewest(locker, chunk, id, now);
  }
  void Hit(Locker& locker, Chunk chunk, ClassId id, Tick now) const {
    const Lock lock(locker, lists_[id].lock);
    Unlink(locker, chunk, id);
    MakeNewest(locker, chunk, id, now);
  }
  void Forget(Locker& locker, Chunk chunk, ClassId id) const {
    const Lock lock(locker, lists_[id].lock);
    Unlink(locker, chunk, id);
  }
  void Move(Locker& locker, Chunk from, Chunk to, ClassId id) const {
    const Lock lock(locker, lists_[id].lock);
    const Links links = LinksOf(locker, from, id);
    Join(locker, links.newer, to, id);
    Join(locker, to, links.older, id);
    Store(marks_.Of(to, id), Load(marks_.Of(from, id)));
  }

  // The least recently used first. Returns how many there are.
  size_t Victims(Locker& locker, ClassId id, std::span<Chunk> victims) const {
    const Lock lock(locker, lists_[id].lock);
    size_t found = 0;
    Chunk chunk = Oldest(id);
    for (; chunk != kNoChunk && found < victims.size(); ++found) {
      victims[found] = chunk;
      chunk = LinksOf(locker, chunk, id).newer;
    }
    __builtin_prefetch(slabs_.Address(chunk));
    return found;
  }

  Chunk Oldest(ClassId id) const { return Load(lists_[id].ends.newer); }

  // In ticks, and at least 1. A class with no item is older than any.
  double Age(ClassId id, Tick now) const {
    const Chunk oldest = Oldest(id);
    if (oldest == kNoChunk || !slabs_.InBounds(oldest)) return 1e6;
    return 1 + static_cast<Tick>(now - Load(marks_.Of(oldest, id)));
  }

  const List& list(ClassId id) const { return lists_[id]; }

 private:
  Links& LinksOf(Locker& locker, Chunk chunk, ClassId id) const {
    if (chunk == kNoChunk) return lists_[id].ends;
    locker.Require(slabs_.InBounds(chunk) && slabs_.ClassOf(chunk) == id);
    return *reinterpret_cast<Links*>(slabs_.Address(chunk));
  }
  void Join(Locker& locker, Chunk newer, Chunk older, ClassId id) const {
    Store(LinksOf(locker, newer, id).older, older);
    Store(LinksOf(locker, older, id).newer, newer);
  }
  void Unlink(Locker& locker, Chunk chunk, ClassId id) const {
    const Links links = *reinterpret_cast<Links*>(slabs_.Address(chunk));
    Join(locker, links.newer, links.older, id);
  }
  void MakeNewest(Locker& locker, Chunk chunk, ClassId id, Tick now) const {
    Join(locker, chunk, lists_[id].ends.older, id);
    Join(locker, kNoChunk, chunk, id);
    Store(marks_.Of(chunk, id), now);
  }

  const Marks& marks_;
  const Slabs& slabs_;
  List* lists_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_EXACT_H_
