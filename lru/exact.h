// Exact least-recently-used order: a doubly linked list for each class, through
// the first bytes of its chunks, under the class's lock.
//
// A hit takes no lock. It joins a short queue, which is applied to the list, in
// order and with its cache misses overlapped, before the list is next used.
//
// A chunk's mark is 0 unless it is in the list. Otherwise it is the tick of its
// last use, which lets classes be compared.
#ifndef SLABCACHE_LRU_EXACT_H_
#define SLABCACHE_LRU_EXACT_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "lru/marks.h"
#include "platform/atomic.h"
#include "slab/carver.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

class Exact {
 public:
  struct Links {
    Chunk newer, older;
  };

  Exact(Carver& carver, const Slabs& slabs, const Marks& marks, bool needed);

  void Reset();

  // Safe with no lock, even on a chunk that has since been freed. False if the
  // caller should now call ApplyHits().
  [[nodiscard]] bool Hit(Chunk chunk, ClassId id) const {
    List& list = lists_[id];
    const uint32_t turn = FetchAdd(list.hits_queued, 1);
    Store(list.hits[turn % kQueueSize], chunk);
    return turn - Load(list.hits_applied) < kQueueSize / 2;
  }
  void ApplyHits(Locker& locker, ClassId id, Tick now) const;

  // The caller of these three keeps the chunk from being freed.
  void Admit(Locker& locker, Chunk chunk, ClassId id, Tick now) const;
  void Forget(Locker& locker, Chunk chunk, ClassId id) const;
  void Move(Locker& locker, Chunk from, Chunk to, ClassId id, Tick now) const;

  // The least recently used first. Returns how many there are.
  size_t Victims(Locker& locker, ClassId id, std::span<Chunk> victims,
                 Tick now) const;

  // The list is a ring through kNoChunk, whose links these are: `older` is the
  // newest chunk, and `newer` the oldest.
  const Links& ends(ClassId id) const { return lists_[id].ends; }
  Chunk Oldest(ClassId id) const { return Load(ends(id).newer); }

  // In ticks, and at least 1. A class with no item is older than any.
  double Age(ClassId id, Tick now) const;

 private:
  // Half fills before it is applied; the rest is for the threads that hit
  // meanwhile, each of which then waits to apply it too.
  static constexpr uint32_t kQueueSize = 128;

  struct alignas(kCacheLine) List {
    Links ends;
    uint32_t hits_queued, hits_applied;
    Chunk hits[kQueueSize];  // kNoChunk once applied, or until stored.
  };

  class Editor;

  const Marks& marks_;
  const Slabs& slabs_;
  size_t list_count_;
  List* lists_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_EXACT_H_
