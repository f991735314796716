// Decides which chunk goes next, and which class should give up a page. It sees
// only chunks: the first of each item.
#ifndef SLABCACHE_LRU_POLICY_H_
#define SLABCACHE_LRU_POLICY_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "lru/exact.h"
#include "lru/marks.h"
#include "lru/segmented.h"
#include "platform/atomic.h"
#include "slab/carver.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

class Policy {
 public:
  enum class Kind { kSegmented, kExact, kNone };

  // The bytes that the policy owns at the start of every chunk.
  static constexpr uint32_t ChunkPrefix(Kind kind) {
    return kind == Kind::kExact ? sizeof(Exact::Links) : 0;
  }

  Policy(Carver& carver, const Slabs& slabs, const Marks& marks, Kind kind);

  bool is_segmented() const { return kind_ == Kind::kSegmented; }
  bool is_exact() const { return kind_ == Kind::kExact; }
  bool evicts() const { return kind_ != Kind::kNone; }
  const Segmented& segmented() const { return segmented_; }
  Segmented& segmented() { return segmented_; }
  const Exact& exact() const { return exact_; }
  Tick now() const { return Load(*tick_); }

  // Forgets every chunk, just after Slabs::Reset().
  void Reset();

  // The caller of these four keeps the chunk from being freed.
  void Admit(Locker& locker, Chunk chunk, ClassId id, Segment segment) const {
    if (is_segmented()) segmented_.Admit(chunk, id, segment);
    if (is_exact()) exact_.Admit(locker, chunk, id, now());
  }
  void Hit(Locker& locker, Chunk chunk, ClassId id) const {
    if (is_segmented()) segmented_.Hit(chunk, id);
    if (is_exact() && !exact_.Hit(chunk, id))
      exact_.ApplyHits(locker, id, now());
  }
  void Forget(Locker& locker, Chunk chunk, ClassId id) const {
    if (is_segmented()) segmented_.Forget(chunk, id);
    if (is_exact()) exact_.Forget(locker, chunk, id);
  }
  void Move(Locker& locker, Chunk from, Chunk to, ClassId id) const {
    if (is_segmented()) segmented_.Move(from, to, id);
    if (is_exact()) exact_.Move(locker, from, to, id, now());
  }

  Segment SegmentOf(Chunk chunk, ClassId id) const {
    return is_segmented() ? segmented_.SegmentOf(chunk, id)
                          : Segment::kProbation;
  }
  // What to remember of the chunk's key, once it has been evicted.
  Ghost GhostOf(Chunk chunk, ClassId id) const {
    return is_segmented() ? Segmented::MakeGhost(SegmentOf(chunk, id), now())
                          : kNoGhost;
  }

  // Proposes chunks to evict; any may be gone by the time the caller acts.
  // Returns how many.
  size_t Victims(Locker& locker, ClassId id, std::span<Chunk> victims,
                 Urgency urgency) {
    if (is_segmented()) return segmented_.Victims(locker, id, victims, urgency);
    return is_exact() ? exact_.Victims(locker, id, victims, now()) : 0;
  }

  // The page where the class's next victims are, or kNoPage.
  PageId PageOfVictims(ClassId id) const;

  // The class, other than `needy`, that keeps unused items longest; or
  // kNoClass. When patient, only one that keeps them clearly longer than
  // `needy` does.
  ClassId Donor(ClassId needy, Urgency urgency) const;

  // Drives the clock. Returns whether it ticked.
  bool Allocated(uint64_t bytes);

 private:
  double Age(ClassId id) const;

  Kind kind_;
  Segmented segmented_;
  Exact exact_;
  const Slabs& slabs_;
  const Marks& marks_;
  Tick* tick_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_POLICY_H_
