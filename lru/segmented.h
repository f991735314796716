// The default policy: S3-FIFO's probation and main segments, kept by one clock
// hand per class, with no list and no lock on a hit.
//
// A new chunk takes the place of a victim, just behind the hand, or is in a
// page that has just joined the back of the queue. So it has one lap of
// probation. If it was hit by then it joins main; if not it goes. The hand ages
// a main chunk on only some of its laps, and evicts one that has used up its
// hits. A chunk whose key was evicted lately (its ghost is remembered) starts
// in main.
//
// How often main is aged sets the segments' sizes, and follows regret: misses
// on the ghosts of probation speed it up, as far as plain CLOCK, and misses on
// the ghosts of main slow it down.
#ifndef SLABCACHE_LRU_SEGMENTED_H_
#define SLABCACHE_LRU_SEGMENTED_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "lru/marks.h"
#include "platform/atomic.h"
#include "slab/carver.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

enum class Segment : uint8_t { kProbation, kMain };

// When a key was evicted and from which segment, in kGhostBits. The index keeps
// it in the slot that the key left.
using Ghost = uint32_t;
inline constexpr Ghost kNoGhost = 0;
inline constexpr int kGhostBits = 10;

// Whether a sweep may give up, or must find victims even among hot chunks.
enum class Urgency { kPatient, kForced };

class Segmented {
 public:
  Segmented(Carver& carver, const Slabs& slabs, const Marks& marks);

  void Reset();

  // Safe with no lock, even on a chunk that has since been freed. Marks are
  // hints that race: only Forget() stores kNone, so a lost race can leave a
  // free chunk marked, which wastes an eviction, but never a used one unmarked.
  static void Hit(uint8_t& mark) {
    const uint8_t before = Load(mark);
    if ((before & kHitsWanted) != 0) Store(mark, before - 1);
  }
  void Hit(Chunk chunk, ClassId id) const { Hit(marks_.Of(chunk, id)); }
  void Admit(Chunk chunk, ClassId id, Segment segment) const {
    Store(marks_.Of(chunk, id),
          segment == Segment::kMain ? kColdMain : kNewProbation);
  }
  void Forget(Chunk chunk, ClassId id) const {
    Store(marks_.Of(chunk, id), kNone);
  }
  void Move(Chunk from, Chunk to, ClassId id) const {
    Store(marks_.Of(to, id), Load(marks_.Of(from, id)));
    Forget(from, id);
  }

  Segment SegmentOf(Chunk chunk, ClassId id) const {
    const bool main = (Load(marks_.Of(chunk, id)) & kMain) != 0;
    return main ? Segment::kMain : Segment::kProbation;
  }

  static Ghost MakeGhost(Segment segment, Tick now) {
    return Ghost{now} << 2 | 2 | static_cast<Ghost>(segment);
  }
  static bool IsRecent(Ghost ghost, Tick now) {
    return ghost != kNoGhost &&
           static_cast<Tick>(now - (ghost >> 2)) < kTicksPerTurnover;
  }
  static Segment SegmentLeftBy(Ghost ghost) {
    return static_cast<Segment>(ghost & 1);
  }

  // Advances the class's hand a bounded way. Returns how many victims it chose.
  size_t Victims(Locker& locker, ClassId id, std::span<Chunk> victims,
                 Urgency urgency);

  // How long ago, on the slabs' clock, the hand last passed where it is now.
  double Age(ClassId id) const;
  // Takes the running totals of misses on each segment's ghosts.
  void OnTick(uint64_t probation_regrets, uint64_t main_regrets);

 private:
  // A mark is a segment bit and the number of hits that it can still count.
  static constexpr uint8_t kNone = 0;
  static constexpr uint8_t kProbation = 0x80;
  static constexpr uint8_t kMain = 0x40;
  static constexpr uint8_t kHitsWanted = 0x03;
  static constexpr uint8_t kNewProbation = kProbation | 1;
  static constexpr uint8_t kColdMain = kMain | 3;

  // It is in the front page of its class's queue, and under the class's lock.
  struct alignas(kCacheLine) Hand {
    PageId page;  // That page when it last moved.
    uint32_t position;
    uint64_t entered_at;
  };

  // The hand's last visit to a page.
  struct Visit {
    uint32_t phase;     // Picks the main chunks that the next one ages.
    uint32_t duration;  // In KiB on the slabs' clock.
    uint64_t ended_at;  // Its QueuedAt(), unless it has changed class since.
  };

  struct Tuning {
    uint32_t aging_share;  // Of laps, out of 2^32.
    uint64_t probation_regrets, main_regrets;
  };

  // Makes the hand point into the front page. False if the class has none.
  bool Settle(Hand& hand, ClassId id) const;

  const Marks& marks_;
  const Slabs& slabs_;
  Tuning* tuning_;
  Hand* hands_;
  Visit* visits_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_SEGMENTED_H_
