// A writer's hold on a cache, for one call: one writer slot, or all of them.
#ifndef SLABCACHE_ENGINE_WRITE_SESSION_H_
#define SLABCACHE_ENGINE_WRITE_SESSION_H_

#include <algorithm>
#include <cstdint>
#include <source_location>

#include "engine/layout/core.h"
#include "engine/slots/recovery_log.h"
#include "engine/slots/writer_slots.h"
#include "engine/write/attempt.h"
#include "engine/write/protection.h"
#include "engine/write/tokens.h"
#include "slab/slabs.h"
#include "slabcache/slabcache.h"
#include "sync/lock.h"

namespace slabcache::internal {

// Thrown by a session that has met a dead writer's work, or damage.
struct Abandoned {
  // Set if the operation had already taken effect, and must not run again.
  Attempt result;
};

// Whether a refill may start a new page.
enum class Growth { kAllowed, kAboveHeadroom, kForbidden };

class ExclusiveSession;

class Session : public Locker {
 public:
  Session(Core& core, Time now)
      : Session(core, now, core.writer_slots.LockAny(), nullptr) {}
  ~Session() {
    if (exclusive_ == nullptr) StoreRelease(slot_.holder, 0);
  }

  Core& core() const { return core_; }
  // Null unless it holds every slot.
  ExclusiveSession* exclusive() const { return exclusive_; }
  Time now() const { return now_; }
  // Follows the readings of other calls, for one that may have waited long.
  void CatchUpWithClock() { now_ = std::max(now_, core_.clock.Latest()); }
  Protection& protection() { return protection_; }

  // Limits how many leases and tags' records one call spares, so that eviction
  // always ends.
  bool MaySpareLoad() { return ++loads_spared_ <= kMostLoadsSpared; }

  void CheckHolder(const LockWord& word, const Backoff& wait) final;
  // Call beside the store that makes an operation take effect, with no lock or
  // Require() between the two. If the session is abandoned after that, the
  // operation returns `result` and does not run again.
  void SetCommitted(slabcache_status result) { result_ = result; }

  void Count(Counter counter) { slot_.counters.Count(counter); }
  void Count(ClassId id, ClassCounter counter) {
    chunk_caches_[id].counters.Count(counter);
  }

  uint64_t NextCas() {
    if (!slot_.has_tokens()) [[unlikely]] {
      ReserveCasBlock();
    }
    return slot_.next_cas++;
  }

  // The class of a chunk that the index or a chain names.
  ClassId ItemClassOf(Chunk chunk) {
    const ClassId id = core_.slabs.ClassOf(chunk);
    Require(core_.classes().HoldsItems(id));
    return id;
  }

  // ---- The slot's free chunks. ----

  ChunkCache& chunk_cache(ClassId id) { return chunk_caches_[id]; }
  ChunkList& free(ClassId id) { return chunk_caches_[id].free; }
  ChunkList& overflow_buckets() {
    return free(core_.classes().overflow_class());
  }

  // Adds up to `count` from the class's pages, and returns how many.
  uint32_t Refill(ClassId id, uint32_t count, Growth growth);
  // Frees a chunk whose kind is already kFree. It may pile up until Trim().
  void Release(Chunk chunk, ClassId id) {
    core_.slabs.Poison(chunk, id);
    if (core_.slabs.PageOf(chunk) == core_.slabs.draining()) [[unlikely]] {
      core_.slabs.Free(*this, chunk);
      return;
    }
    core_.slabs.Push(free(id), chunk);
    Store(slot_.has_free_chunks, true);
  }
  // Returns what the slot will not soon need to the class's pages.
  void Trim(ClassId id) {
    if (free(id).count <= 2 * core_.classes()[id].batch) [[likely]] {
      return;
    }
    const uint32_t batch = LargestBatch(id);
    if (free(id).count > 2 * batch)
      core_.slabs.Free(*this, id, free(id).count - batch, free(id));
  }
  // How many of the class's free chunks a slot may usually keep. A class that
  // has much memory can spare more, and is then locked less often.
  uint32_t LargestBatch(ClassId id) const;
  // How many to take or free at once. Free chunks that wait in a slot hold
  // nothing, so a small class takes few. So does one that `is_growing` at the
  // cost of others, since upkeep pays for each batch at once.
  uint32_t BatchFor(ClassId id, bool is_growing) const;
  // Returns how many pages that freed.
  uint32_t ReturnAll(ClassId id) {
    return core_.slabs.Free(*this, id, free(id).count, free(id));
  }
  // ReturnAll() for this slot and every other that is not in use. Returns
  // whether they had any.
  bool ReturnFromIdleSlots(ClassId id);

 protected:
  Session(Core& core, Time now, uint32_t number, ExclusiveSession* exclusive)
      : Locker(core.participant.id()),
        core_(core),
        exclusive_(exclusive),
        now_(now),
        slot_(core.writer_slots[number]),
        chunk_caches_(core.writer_slots.ChunkCachesOf(number)) {}

 private:
  [[noreturn]] void Abandon(RecoveryReason reason,
                            std::source_location place = {});
  [[noreturn]] void AbandonAsInconsistent(std::source_location place) final;
  void ReserveCasBlock();

  static constexpr int kMostLoadsSpared = 1024;

  Attempt result_;
  int loads_spared_ = 0;
  Protection protection_;
  Core& core_;
  ExclusiveSession* const exclusive_;
  Time now_;
  WriterSlot& slot_;
  ChunkCache* const chunk_caches_;
};

class ExclusiveSession final : public AllSlotsLock, public Session {
 public:
  ExclusiveSession(Core& core, Time now)
      : AllSlotsLock(core.writer_slots),
        Session(core, now, core.writer_slots.preferred(), this) {}

  // Returns every slot's free chunks to their pages.
  void ReturnEverything();
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_SESSION_H_
