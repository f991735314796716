// A writer's hold on a cache, for one call: one writer slot, or all of them.
#ifndef SLABCACHE_ENGINE_WRITE_SESSION_H_
#define SLABCACHE_ENGINE_WRITE_SESSION_H_

#include <cstdint>

#include "engine/layout/core.h"
#include "engine/slots/writer_slots.h"
#include "engine/write/attempt.h"
#include "slab/slabs.h"
#include "slabcache/slabcache.h"
#include "sync/lock.h"

namespace slabcache::internal {

enum class Scope { kShared, kExclusive };

// Thrown by Session::Abandon(), and caught only by Transact().
struct Abandoned {
  // Set if the operation had already taken effect, and must not run again.
  Attempt result;
};

class Session final : public Locker {
 public:
  Session(Core& core, Scope scope, Time now)
      : core_(core), exclusive_(scope == Scope::kExclusive), now_(now) {
    if (exclusive_) core.writer_slots.LockAll();
    number_ = exclusive_ ? core.writer_slots.preferred()
                         : core.writer_slots.LockAny();
    tag_ = number_ << 1 | 1;
    slot_ = &core.writer_slots[number_];
    chunk_caches_ = core.writer_slots.ChunkCachesOf(number_);
  }
  ~Session() {
    if (exclusive_) {
      core_.writer_slots.UnlockAll();
    } else {
      core_.writer_slots.Unlock(number_);
    }
  }

  Core& core() const { return core_; }
  bool exclusive() const { return exclusive_; }
  Time now() const { return now_; }

  void CheckHolder(const LockWord& word) override;
  [[noreturn]] void Abandon() override;
  // Call just before the store that makes an operation take effect.
  void SetCommitted(slabcache_status result) { result_ = result; }

  void Count(Event event) { ++slot_->events[event]; }
  void Count(ClassId id, ClassEvent event) {
    ++chunk_caches_[id].events[event];
  }

  uint64_t NextCas() {
    if (slot_->next_cas == slot_->cas_end) [[unlikely]] {
      constexpr uint64_t kBlock = 1024;
      slot_->next_cas = FetchAdd(core_.header->cas_ceiling, kBlock);
      slot_->cas_end = slot_->next_cas + kBlock;
    }
    return slot_->next_cas++;
  }

  // The class of a chunk that the index or a chain names.
  ClassId ItemClassOf(Chunk chunk) {
    const ClassId id = core_.slabs.ClassOf(chunk);
    Require(core_.classes().HoldsItems(id));
    return id;
  }

  // ---- The writer slot's free chunks. ----

  ChunkCache& chunk_cache(ClassId id) const { return chunk_caches_[id]; }
  ChunkList& free(ClassId id) const { return chunk_caches_[id].free; }
  ChunkList& lines() const { return free(core_.classes().line_class()); }

  // Adds up to `count` from the class's pages, and returns how many.
  uint32_t Refill(ClassId id, uint32_t count, Slabs::Growth growth);
  // Frees a chunk whose kind is already kFree. It may pile up until Trim().
  void Release(Chunk chunk, ClassId id) {
    core_.slabs.Poison(chunk, id);
    if (core_.slabs.PageOf(chunk) == core_.slabs.draining()) [[unlikely]] {
      core_.slabs.Give(*this, chunk);
      return;
    }
    core_.slabs.Push(free(id), chunk);
    Store(slot_->has_free_chunks, true);
  }
  // Returns what the writer slot will not soon need to the class's pages.
  void Trim(ClassId id) {
    const uint32_t batch = core_.classes()[id].batch;
    if (free(id).count > 2 * batch) [[unlikely]] {
      core_.slabs.Give(*this, id, free(id).count - batch, free(id));
    }
  }
  void ReturnAll(ClassId id) {
    core_.slabs.Give(*this, id, free(id).count, free(id));
  }
  // ReturnAll() for every writer slot that is not in use at this moment.
  void ReturnFromIdleSlots(ClassId id);
  // The same for every class. Requires exclusive().
  void ReturnEverything();

 private:
  Core& core_;
  const bool exclusive_;
  Attempt result_;
  uint32_t number_;
  const Time now_;
  WriterSlot* slot_;
  ChunkCache* chunk_caches_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_SESSION_H_
