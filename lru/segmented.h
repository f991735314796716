// The default policy: S3-FIFO's probation and main segments, kept by one clock
// hand for each class, with no list and no lock on a hit.
//
// A new item is on probation, and goes unless it is hit before the hand comes
// round. Hits tend to come in a burst after a store, so it joins main only if
// it is hit during a second lap too. The hand ages a main item on only some of
// its laps, and evicts one that has used up its hits. An evicted key leaves a
// ghost, and if it returns soon it starts in main.
//
// lru/tuning.h sets how long each hand's lap takes, and how often main is aged.
#ifndef SLABCACHE_LRU_SEGMENTED_H_
#define SLABCACHE_LRU_SEGMENTED_H_

#include <cstddef>
#include <cstdint>

#include "lru/allocation_clock.h"
#include "lru/ghost.h"
#include "lru/marks.h"
#include "lru/tuning.h"
#include "lru/victims.h"
#include "platform/atomic.h"
#include "slab/page_list.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

class Segmented {
 public:
  // When the hand began and ended a visit to a page, on the AllocationClock.
  struct Visit {
    uint64_t began, ended;
  };

  // A class's pages queue up for its hand, which is in the first of them. All
  // of it changes under the class's lock.
  struct alignas(kCacheLine) Hand {
    PageList pages;
    uint64_t passed_at;  // When it last passed where it is now.
    Visit last_visit;    // To this page, a lap ago.
  };

  struct Page {
    Visit visit;        // The latest, which may still be going on.
    uint32_t position;  // Of the hand. 0 unless a visit is going on.
    uint32_t phase;     // Picks the main items that the next visit ages.
  };

  struct Regions {
    Tuning::Regions tuning;
    Hand* hands;       // One for each class.
    Page* pages;       // One for each page.
    PageLinks* links;  // One for each page.
  };

  Segmented(const Regions& regions, Slabs& slabs, const Marks& marks,
            AllocationClock& clock)
      : tuning_(regions.tuning, slabs, clock),
        state_(regions),
        slabs_(slabs),
        marks_(marks),
        clock_(clock) {}

  Tuning& tuning() { return tuning_; }

  // Policy says what these do.
  void Reset(const WritersStopped& stopped);
  // Marks are hints that race. Only a writer stores kNone, so a lost race can
  // leave a free chunk marked, which wastes a step, but no item unmarked.
  static void Hit(uint8_t& mark) {
    const uint8_t before = Load(mark);
    if ((before & kUnusedHitsMask) != 0) Store(mark, before - 1);
  }
  void Insert(Chunk chunk, ClassId id, Ghost ghost) {
    const bool returns = ghost != kNoGhost && tuning_.NoteReturn(ghost, id);
    uint8_t& mark = marks_.Of(chunk, id);
    Store(mark, (returns ? kColdMain : kNewProbation) | ExtraLapFor(chunk, id));
  }
  Ghost Remove(Chunk chunk, ClassId id) {
    uint8_t& mark = marks_.Of(chunk, id);
    const bool is_main = (Load(mark) & kMain) != 0;
    Store(mark, kNone);
    return MakeGhost(is_main ? Segment::kMain : Segment::kProbation,
                     clock_.ticks());
  }
  void Move(Chunk from, ClassId from_id, Chunk to, ClassId to_id) {
    uint8_t& mark = marks_.Of(from, from_id);
    Store(marks_.Of(to, to_id), Load(mark) | ExtraLapFor(to, to_id));
    Store(mark, kNone);
  }
  void FindVictims(Locker& locker, ClassId id, Victims& victims);
  const char* FindFault(ClassId id) const;
  double Staleness(ClassId id) const {
    return tuning_.Staleness(
        id, 1 + clock_.Since(Load(state_.hands[id].passed_at)));
  }

  void AddPage(const ClassLock& lock, PageId page);
  void RemovePage(const ClassLock& lock, PageId page);

 private:
  // The bits of a mark.
  static constexpr uint8_t kNone = 0;
  static constexpr uint8_t kProbation = 0x80;
  static constexpr uint8_t kMain = 0x40;
  static constexpr uint8_t kExtraLap = 0x20;   // The hand passes it over once.
  static constexpr uint8_t kSecondLap = 0x10;  // Of probation.
  static constexpr uint8_t kUnusedHitsMask =
      0x03;  // Counts down with each hit, to 0.

  static constexpr uint8_t kNewProbation = kProbation | 2;
  static constexpr uint8_t kRenewedProbation = kProbation | kSecondLap | 1;
  static constexpr uint8_t kColdMain = kMain | 3;

  class HandMove;

  // A chunk that the hand has just freed has a whole lap ahead of it. Any other
  // may be about to meet the hand, before its item has had a fair time.
  uint8_t ExtraLapFor(Chunk chunk, ClassId id) const {
    const Page& page = state_.pages[marks_.PageOf(chunk)];
    const uint32_t hand = Load(page.position);
    if (hand != 0 && marks_.PositionOf(chunk, id) >= hand) return kExtraLap;
    return tuning_.IsOverHalfLap(id, clock_.Since(Load(page.visit.ended)))
               ? kExtraLap
               : 0;
  }

  void Enqueue(ClassId id, PageId page);
  void StartOnFirstPage(Hand& hand);

  Tuning tuning_;
  Regions state_;
  Slabs& slabs_;
  const Marks& marks_;
  AllocationClock& clock_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_SEGMENTED_H_
