// Least-recently-used order: a doubly linked list for each class, through the
// first bytes of its chunks, under the class's lock.
//
// A hit or an insert takes no shared lock. It joins a queue, and every queue is
// applied to the lists before victims are chosen.
//
// A listed chunk's mark is the tick of its last use, by which the oldest items
// of different classes are compared.
#ifndef SLABCACHE_LRU_LRU_H_
#define SLABCACHE_LRU_LRU_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "lru/allocation_clock.h"
#include "lru/marks.h"
#include "lru/use_queues.h"
#include "lru/victims.h"
#include "platform/atomic.h"
#include "slab/slabs.h"
#include "sync/lock.h"
#include "sync/thread_rows.h"

namespace slabcache::internal {

class Lru {
 public:
  struct Links {
    Chunk newer, older;
  };

  struct alignas(kCacheLine) List {
    // The list is a ring through kNoChunk, whose links these are: `older` is
    // the newest chunk, and `newer` the oldest.
    Links ends;
    uint64_t found_empty_at;  // The tick when it last had no victim to give.
  };

  using Use = UseQueues::Use;

  struct Regions {
    List* lists;  // One for each class.
    UseQueues::Regions queues;
    uint64_t* pages_capped;  // The progress of CapAges().
  };

  Lru(const Regions& regions, Slabs& slabs, const Marks& marks,
      const AllocationClock& clock, const ThreadRows& rows)
      : state_(regions),
        slabs_(slabs),
        marks_(marks),
        clock_(clock),
        queues_(regions.queues, rows) {}

  // Policy says what these do.
  void Reset(const WritersStopped&);
  bool TryHit(Use use) { return queues_.TryAdd(use); }
  void Hit(Locker& locker, Use use);
  void ApplyAll(Locker& locker);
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

  void Apply(Locker& locker, std::span<const Use> uses);
  void CapAges(Locker& locker, PageId page);

  Regions state_;
  Slabs& slabs_;
  const Marks& marks_;
  const AllocationClock& clock_;
  UseQueues queues_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_LRU_H_
