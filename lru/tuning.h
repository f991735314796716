// Sets the pace of the segmented policy from the keys that it evicted and that
// were then asked for again.
//
// A miss costs a round trip plus a little for each byte, so a small item earns
// more for its memory than a large one that is read as often. Each class has a
// weight for that, and its hand laps that many times more slowly. Which
// weight a class gets depends on its evicted keys:
//
//  - They keep coming back: the weight for its size.
//  - They never have, as with sessions or a stream: the typical weight of the
//    other classes, so that its size neither helps it nor harms it.
//  - They did, and have stopped: the least, since its traffic has moved on.
//
// How often main is aged sets the sizes of the two segments. Memory should go
// to the one whose victims are the more likely to be missed. If that is
// probation, aging speeds up, as far as plain CLOCK. If main, it slows down.
#ifndef SLABCACHE_LRU_TUNING_H_
#define SLABCACHE_LRU_TUNING_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lru/allocation_clock.h"
#include "lru/ghost.h"
#include "platform/atomic.h"
#include "platform/bits.h"
#include "platform/thread.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

class Tuning {
 public:
  struct State {
    uint32_t aging_share;  // Of laps, out of 2^32.
    float greatest_weight;
    float greatest_staleness;
    // These are by Segment.
    uint32_t misses_seen[2];
    uint32_t victims_seen[2];
    float recent_victims[2];
  };

  struct Class {
    float weight;
    float recent_returns;
    float confidence;  // From 0 to 1: how surely its evicted keys keep coming
                       // back.
    float peak_confidence;  // Of the last few turnovers.
    float items_per_chunk;
    uint32_t returns_seen;
  };

  // Threads count in rows, and may lose each other's counts if they share one.
  // A row has the misses on each segment's ghosts, each segment's victims, and
  // then the keys that have returned to each class.
  static size_t RowSize(const SizeClasses& classes) {
    return RoundUp(kReturnsColumn + classes.table_size(),
                   kCacheLine / sizeof(uint32_t));
  }

  struct Regions {
    State* state;
    Class* classes;
    uint32_t* rows;
    uint32_t row_count;  // A power of two.
  };

  Tuning(const Regions& regions, const Slabs& slabs,
         const AllocationClock& clock);

  void Reset(const WritersStopped&);

  // ---- What it is told. ----

  void NoteMiss(Ghost ghost) {
    if (AgeInTicks(ghost, clock_.ticks()) <
        AllocationClock::kTicksPerTurnover) {
      Count(static_cast<size_t>(SegmentOf(ghost)));
    }
  }
  // A key with a ghost is being stored. Returns whether it is back soon enough
  // to deserve main.
  bool NoteReturn(Ghost ghost, ClassId id);
  // The hand has passed some chunks, in which that many items start.
  void NoteSweep(ClassId id, uint32_t chunks, uint32_t items);
  void NoteVictims(Segment segment, uint32_t count) {
    Count(kVictimsColumn + static_cast<size_t>(segment), count);
  }
  void NoteGreatestStaleness(double staleness) {
    Store(state_.state->greatest_staleness, staleness);
  }
  void OnTick();

  // ---- What it answers. Times are bytes of the AllocationClock. ----

  uint32_t aging_share() const { return Load(state_.state->aging_share); }

  // A hand's age, scaled so that the stalest hand of all should move next.
  // Until the age reaches the shortest lap, every class has the greatest
  // weight, so that even the largest item has time to show that it is in use.
  float Staleness(ClassId id, float age) const {
    return age / (age < shortest_lap() ? greatest_weight() : weight(id));
  }
  // The inverse: how long the class's lap takes at present.
  float Lap(ClassId id) const {
    const float staleness = Load(state_.state->greatest_staleness);
    return std::max(staleness * weight(id),
                    std::min(staleness * greatest_weight(), shortest_lap()));
  }
  bool IsOverHalfLap(ClassId id, float time) const {
    // No weight is below 1, so the first test usually settles it.
    return 2 * time > Load(state_.state->greatest_staleness) &&
           2 * time > Lap(id);
  }

 private:
  static constexpr size_t kVictimsColumn = 2;
  static constexpr size_t kReturnsColumn = 4;

  // No weight makes a lap shorter than this, while some other lap is as long.
  float shortest_lap() const {
    return static_cast<float>(clock_.turnover()) / 64;
  }
  float weight(ClassId id) const { return Load(state_.classes[id].weight); }
  float confidence(ClassId id) const {
    return Load(state_.classes[id].confidence);
  }
  float greatest_weight() const { return Load(state_.state->greatest_weight); }

  void Count(size_t column, uint32_t count = 1) {
    // A thread that has only written has no id yet.
    const size_t row =
        (this_thread.id != 0 ? this_thread.id : this_thread.writer_slot) &
        (state_.row_count - 1);
    AddAsOwner(state_.rows[row * row_size_ + column], count);
  }
  // The column's growth since it was last `seen`.
  double TakeCount(size_t column, uint32_t& seen);
  // Returns the segment's victims of about the last turnover, which is as long
  // as misses on their ghosts count.
  double UpdateVictims(Segment segment);
  void TuneAging();
  void UpdateReturns(ClassId id);
  double WeightBySize(ClassId id) const;

  Regions state_;
  size_t row_size_;
  const Slabs& slabs_;
  const AllocationClock& clock_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_TUNING_H_
