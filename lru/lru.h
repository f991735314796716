// Exact least-recently-used order: a doubly linked list for each class, through
// the first bytes of its chunks, under the class's lock.
//
// A hit takes no lock. It joins a short queue, which is applied to the list, in
// order and with its cache misses overlapped, before the list is next used.
//
// A listed chunk's mark is the tick of its last use, by which the oldest items
// of different classes are compared.
#ifndef SLABCACHE_LRU_LRU_H_
#define SLABCACHE_LRU_LRU_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "lru/allocation_clock.h"
#include "lru/marks.h"
#include "lru/victims.h"
#include "platform/atomic.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

class Lru {
 public:
  // Half of the queue fills before it is applied. The rest is for the threads
  // that hit meanwhile, each of which then waits to apply it too.
  static constexpr uint32_t kQueueSize = 128;

  struct Links {
    Chunk newer, older;
  };

  struct alignas(kCacheLine) List {
    // The list is a ring through kNoChunk, whose links these are: `older` is
    // the newest chunk, and `newer` the oldest.
    Links ends;
    uint32_t hits_queued, hits_applied;
    uint64_t found_empty_at;  // The tick when it last had no victim to give.
    Chunk hits[kQueueSize];   // kNoChunk once applied, or until stored.
  };

  struct Regions {
    List* lists;             // One for each class.
    uint64_t* pages_capped;  // The progress of CapAges().
  };

  Lru(const Regions& regions, Slabs& slabs, const Marks& marks,
      const AllocationClock& clock)
      : state_(regions), slabs_(slabs), marks_(marks), clock_(clock) {}

  // Policy says what these do.
  void Reset(const WritersStopped&);
  [[nodiscard]] bool Hit(Chunk chunk, ClassId id) {
    List& list = state_.lists[id];
    const uint32_t turn = FetchAdd(list.hits_queued, 1);
    Store(list.hits[turn % kQueueSize], chunk);
    return turn - Load(list.hits_applied) < kQueueSize / 2;
  }
  void ApplyHits(Locker& locker, ClassId id);
  void Insert(Locker& locker, Chunk chunk, ClassId id);
  void Remove(Locker& locker, Chunk chunk, ClassId id);
  void Move(Locker& locker, Chunk from, Chunk to, ClassId id);
  void FindVictims(Locker& locker, ClassId id, Victims& victims);
  const char* FindFault(ClassId id, uint64_t items,
                        absl::FunctionRef<bool(Chunk)> is_item) const;

  // How long the class's next victim has gone unused, in bytes of the clock.
  double Staleness(ClassId id, ProtectedItems protected_items) const;

  // Call after the clock has advanced.
  void OnClockAdvanced(Locker& locker, bool ticked);

 private:
  class Editor;

  void CapAges(Locker& locker, PageId page);

  Regions state_;
  Slabs& slabs_;
  const Marks& marks_;
  const AllocationClock& clock_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_LRU_H_
