// The default policy: S3-FIFO's probation and main segments, kept by one clock
// hand for each class, with no list and no lock on a hit.
//
// A new item has one lap of the hand on probation. If it was hit by then it
// joins main, and if not it goes. The hand ages a main item on only some of its
// laps, and evicts one that has used up its hits. A key that was evicted lately
// leaves a ghost, and if it returns it starts in main.
//
// A miss costs a round trip plus a little for each byte, so a small item earns
// more for its memory than a large one that is read as often. Each class has a
// weight for that, and its hand laps that many times more slowly.
#ifndef SLABCACHE_LRU_SEGMENTED_H_
#define SLABCACHE_LRU_SEGMENTED_H_

#include <cstddef>
#include <cstdint>

#include "lru/allocation_clock.h"
#include "lru/marks.h"
#include "lru/victims.h"
#include "platform/atomic.h"
#include "platform/thread.h"
#include "slab/page_list.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

// When a key was evicted and from which segment, in kGhostBits. The index keeps
// it in the slot that the key left.
using Ghost = uint32_t;
inline constexpr Ghost kNoGhost = 0;
inline constexpr int kGhostBits = 10;

class Segmented final : public PageObserver {
 public:
  // A class's pages queue up for its hand, which is in the first of them. Times
  // are bytes of the AllocationClock. All of it changes under the class's lock.
  struct alignas(kCacheLine) Hand {
    PageList pages;
    uint32_t position;
    float survival;  // The share that it kept, of the items that it judged.
    float weight;
    // The hand last passed `position` at this time.
    uint64_t passed_at;
    // Its visit to this page on the last lap.
    uint64_t last_visit_began, last_visit_ended;
  };

  struct Visit {
    uint64_t began, ended;
    uint32_t phase;  // Picks the main items that the next visit ages.
  };

  struct Tuning {
    uint32_t aging_share;  // Of laps, out of 2^32.
    float lap;             // How long a hand of weight 1 takes, lately.
    float longest_lap;     // Of any class.
    uint64_t regrets_seen[2];
  };

  // Misses on the ghosts of each segment. Threads share a few of these, and may
  // lose each other's counts, which only guide the tuning.
  struct alignas(kCacheLine) Regrets {
    uint64_t counts[2];
  };
  static constexpr size_t kRegretRows = 8;

  struct Regions {
    Tuning* tuning;
    Regrets* regrets;
    Hand* hands;       // One for each class.
    Visit* visits;     // One for each page.
    PageLinks* links;  // One for each page.
  };

  Segmented(const Regions& regions, Slabs& slabs, const Marks& marks,
            AllocationClock& clock)
      : state_(regions), slabs_(slabs), marks_(marks), clock_(clock) {}

  // Policy says what these do.
  void Reset(const WritersStopped&);
  // Marks are hints that race. Only Remove() stores kNone, so a lost race can
  // leave a free chunk marked, which wastes a step, but no item unmarked.
  static void Hit(uint8_t& mark) {
    const uint8_t before = Load(mark);
    if ((before & kHitsWanted) != 0) Store(mark, before - 1);
  }
  void Miss(Ghost ghost) {
    if (!IsRecent(ghost)) return;
    Regrets& row = state_.regrets[this_thread.token % kRegretRows];
    AddAsOwner(row.counts[ghost & kLeftMain], 1);
  }
  void Insert(Chunk chunk, ClassId id, Ghost ghost) {
    Store(marks_.Of(chunk, id),
          (IsRecent(ghost) ? kColdMain : kNewProbation) | Reprieve(chunk, id));
  }
  Ghost Remove(Chunk chunk, ClassId id) {
    uint8_t& mark = marks_.Of(chunk, id);
    const Ghost segment = (Load(mark) & kMain) != 0 ? kLeftMain : 0;
    Store(mark, kNone);
    return static_cast<uint8_t>(clock_.ticks()) << 2 | kIsGhost | segment;
  }
  void Move(Chunk from, ClassId from_id, Chunk to, ClassId to_id) {
    uint8_t& mark = marks_.Of(from, from_id);
    Store(marks_.Of(to, to_id), Load(mark) | Reprieve(to, to_id));
    Store(mark, kNone);
  }
  void FindVictims(Locker& locker, ClassId id, Victims& victims);
  const char* FindFault(ClassId id) const;

  // How long ago the class's hand last passed where it is now.
  double Age(ClassId id) const {
    const uint64_t passed_at = Load(state_.hands[id].passed_at);
    return 1 + static_cast<double>(
                   static_cast<int64_t>(clock_.bytes() - passed_at));
  }
  double Staleness(ClassId id) const {
    return Age(id) / Load(state_.hands[id].weight);
  }
  // Takes the greatest Staleness() and Age() of any class.
  void SetPace(double staleness, double age);
  void OnTick();

  void AddPage(const ClassLock& lock, PageId page) override;
  void RemovePage(const ClassLock& lock, PageId page) override;

 private:
  // A mark is a segment bit and the number of hits that it can still count.
  static constexpr uint8_t kNone = 0;
  static constexpr uint8_t kProbation = 0x80;
  static constexpr uint8_t kMain = 0x40;
  static constexpr uint8_t kReprieved = 0x20;  // The hand passes it over once.
  static constexpr uint8_t kHitsWanted = 0x03;
  static constexpr uint8_t kNewProbation = kProbation | 1;
  static constexpr uint8_t kColdMain = kMain | 3;

  // A ghost is the low byte of the tick, above these two bits.
  static constexpr Ghost kIsGhost = 2;
  static constexpr Ghost kLeftMain = 1;

  bool IsRecent(Ghost ghost) const;

  // A chunk that the hand has just freed has a whole lap ahead of it. Any other
  // may be about to meet the hand, and then its item is given one more lap.
  uint8_t Reprieve(Chunk chunk, ClassId id) const {
    const uint64_t visited_at = Load(state_.visits[slabs_.PageOf(chunk)].ended);
    const auto since = static_cast<int64_t>(clock_.bytes() - visited_at);
    const float lap = Load(state_.tuning->lap) * Load(state_.hands[id].weight);
    return 2 * static_cast<float>(since) > lap ? kReprieved : 0;
  }

  class Sweep;

  void Enqueue(ClassId id, PageId page);
  void StartOnFirstPage(Hand& hand);

  Regions state_;
  Slabs& slabs_;
  const Marks& marks_;
  AllocationClock& clock_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_SEGMENTED_H_
