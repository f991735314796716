// Decides what goes next, by one rule for the whole cache: the victim comes
// from the class whose next candidate is stalest, whichever class needs the
// room. The policy sees only chunks, the first of each item, and owns all the
// state of eviction.
#ifndef SLABCACHE_LRU_POLICY_H_
#define SLABCACHE_LRU_POLICY_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "lru/active_classes.h"
#include "lru/allocation_clock.h"
#include "lru/lru.h"
#include "lru/marks.h"
#include "lru/segmented.h"
#include "lru/victims.h"
#include "platform/prefetch.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

class Policy final : private PageObserver {
 public:
  enum class Kind { kSegmented, kLru, kNone };

  // The outcome of the last comparison of the classes, which is too slow to
  // make for every eviction.
  struct Comparison {
    uint64_t made_at;
    float staleness;
    ClassId stalest;
  };

  // Those of another kind of policy are empty.
  struct Regions {
    AllocationClock::State* clock;
    Comparison* comparison;
    ActiveClasses::State* active_classes;
    Segmented::Regions segmented;
    Lru::Regions lru;
    uint8_t* marks;
  };

  // A chunk that a reader has found.
  struct Use {
    Chunk chunk;
    ClassId id;
    uint8_t* mark;
  };

  // The bytes that the policy owns at the start of every chunk.
  static constexpr uint32_t ChunkPrefix(Kind kind) {
    return kind == Kind::kLru ? sizeof(Lru::Links) : 0;
  }

  Policy(Kind kind, const Regions& regions, Slabs& slabs,
         const ThreadRows& rows);
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;

  bool evicts() const { return kind_ != Kind::kNone; }

  // The class to store an item in, if `id` is the best fit for it.
  ClassId ClassToUse(ClassId id) const {
    return active_.is_limited() && evicts() ? active_.ClassFor(id) : id;
  }
  // ClassToUse() then names only classes that the cache can keep when it has
  // that many pages. 0 ends that. So does the clock's next tick, since whoever
  // is shrinking the cache may be killed.
  void PlanToShrink(uint32_t pages) { active_.PlanToShrink(pages); }

  // ---- With no lock. These are safe even if the chunk has since been freed.

  // Starts to fetch what TryHit() will need.
  Use PrepareHit(Chunk chunk, ClassId id) const {
    uint8_t* mark = &marks_.Of(chunk, id);
    Prefetch(mark);
    return {chunk, id, mark};
  }
  // Whether MarkHit() is all that TryHit() does.
  bool marks_hits() const { return kind_ == Kind::kSegmented; }
  static void MarkHit(const Use& use) { Segmented::Hit(*use.mark); }
  // If it is false, the caller must take a writer slot and call Hit().
  [[nodiscard]] bool TryHit(const Use& use) {
    if (marks_hits()) [[likely]] {
      MarkHit(use);
      return true;
    }
    return kind_ != Kind::kLru || lru_.TryHit({use.chunk, use.id});
  }
  // A key was asked for and was absent. `ghost` is what the index had of it.
  void Miss(Ghost ghost) {
    if (ghost != kNoGhost) segmented_.tuning().NoteMiss(ghost);
  }

  // ---- For writers, who keep the chunks from being freed meanwhile. ----

  // This one is safe on a freed chunk too.
  void Hit(Locker& locker, Chunk chunk, ClassId id) {
    if (!TryHit({chunk, id, &marks_.Of(chunk, id)}))
      lru_.Hit(locker, {chunk, id});
  }
  void Insert(Locker& locker, Chunk chunk, ClassId id, Ghost ghost) {
    if (kind_ == Kind::kSegmented) segmented_.Insert(chunk, id, ghost);
    if (kind_ == Kind::kLru) lru_.Insert(locker, chunk, id);
  }
  // Makes a chunk that it already tracks count as just inserted.
  void Reinsert(Locker& locker, Chunk chunk, ClassId id, Ghost ghost) {
    if (kind_ == Kind::kSegmented) segmented_.Insert(chunk, id, ghost);
    if (kind_ == Kind::kLru) Hit(locker, chunk, id);
  }
  // Returns what to remember of the item's key, if it is being evicted.
  Ghost Remove(Locker& locker, Chunk chunk, ClassId id) {
    if (kind_ == Kind::kSegmented) return segmented_.Remove(chunk, id);
    if (kind_ == Kind::kLru) lru_.Remove(locker, chunk, id);
    return kNoGhost;
  }
  // A key has a new value, in another chunk.
  void Replace(Locker& locker, Chunk from, ClassId from_id, Chunk to,
               ClassId to_id) {
    if (kind_ == Kind::kSegmented) segmented_.Move(from, from_id, to, to_id);
    if (kind_ == Kind::kLru) {
      lru_.Remove(locker, from, from_id);
      lru_.Insert(locker, to, to_id);
    }
  }
  // An item has been copied to another chunk, and is as recent as before.
  void Move(Locker& locker, Chunk from, Chunk to, ClassId id) {
    if (kind_ == Kind::kSegmented) segmented_.Move(from, id, to, id);
    if (kind_ == Kind::kLru) lru_.Move(locker, from, to, id);
  }

  // ---- For writers that hold no bucket. The last three require evicts(). ----

  // Call before a batch of Move(), which would lose the hits still queued.
  void PrepareToMove(Locker& locker) {
    if (kind_ == Kind::kLru) lru_.ApplyAll(locker);
  }
  // Drives the clock, and returns whether it ticked.
  bool NoteAllocation(Locker& locker, uint64_t bytes);
  // The class to evict from when `requester` wants room, or kNoClass if none
  // holds items. It is `requester` itself if that is nearly as stale as any,
  // since then no page has to move.
  ClassId ChooseClass(ClassId requester, ProtectedItems protected_items);
  // Does a bounded amount of work, and so may find none.
  void FindVictims(Locker& locker, ClassId id, Victims& victims);

  // ---- Recovery and checking. ----

  // Forgets every chunk, just after Slabs::Reset().
  void Reset(const WritersStopped& stopped);
  size_t mark_bytes_per_page() const { return marks_.bytes_per_page(); }
  // Whether the chunk can ever become a victim, if any can.
  bool Tracks(Chunk chunk, ClassId id) const {
    return !evicts() || Load(marks_.Of(chunk, id)) != 0;
  }
  // What is wrong with its state for a class of that many items, or null.
  const char* FindFault(ClassId id, uint64_t items,
                        absl::FunctionRef<bool(Chunk)> is_item) const;

 private:
  void AddPage(const ClassLock& lock, PageId page) override;
  void RemovePage(const ClassLock& lock, PageId page) override;

  double Staleness(ClassId id, double extra_pages,
                   ProtectedItems protected_items) const;
  Comparison Compare(ProtectedItems protected_items);

  Kind kind_;
  Marks marks_;
  AllocationClock clock_;
  ActiveClasses active_;
  Segmented segmented_;
  Lru lru_;
  const Slabs& slabs_;
  Comparison* comparison_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_POLICY_H_
