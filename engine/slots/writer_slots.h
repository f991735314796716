// Every writer holds one slot for the length of its call. Any thread may use
// any slot, and keeps to the one that it last got, so a slot is rarely
// contended. Holding it gives the thread free chunks, CAS tokens and counters
// of its own. Holding all of them stops every writer.
#ifndef SLABCACHE_ENGINE_SLOTS_WRITER_SLOTS_H_
#define SLABCACHE_ENGINE_SLOTS_WRITER_SLOTS_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/counters/counters.h"
#include "engine/slots/recovery_log.h"
#include "platform/atomic.h"
#include "platform/thread.h"
#include "slab/slabs.h"
#include "sync/participant.h"

namespace slabcache::internal {

struct alignas(kCacheLine) WriterSlot {
  ParticipantId holder;  // Or 0.
  bool has_free_chunks;  // False only if it surely has none for items.
  uint64_t next_cas, cas_end;
  Counts<Counter> counters;

  bool has_tokens() const { return next_cas != cas_end; }
};

// A slot's free chunks of one class, and its counts for that class.
struct alignas(kCacheLine) ChunkCache {
  ChunkList free;
  uint32_t chunks_since_upkeep;
  uint32_t search_length;  // See Victims.
  // One slot may add what another subtracts; only the sums mean anything.
  uint64_t items, bytes;
  Counts<ClassCounter> counters;
};

// How long to wait for a lock whose holder cannot be looked up.
inline constexpr std::chrono::seconds kPatienceForUnknownHolder(2);

// The calls that wait release a dead holder's slot and request a recovery. They
// throw std::runtime_error if they run out of kPatienceForUnknownHolder.
class WriterSlots {
 public:
  struct Regions {
    // Who is taking all the slots, or 0. Other writers then stand back, so that
    // it waits only for the writes in progress.
    ParticipantId* stopper;
    WriterSlot* slots;
    ChunkCache* chunk_caches;  // One for each slot and class.
  };

  // `count` is a power of two.
  WriterSlots(const Regions& regions, uint32_t count,
              const SizeClasses& classes, Participant& participant,
              RecoveryLog& recovery_log)
      : state_(regions),
        mask_(count - 1),
        caches_per_slot_(classes.table_size()),
        participant_(participant),
        recovery_log_(recovery_log) {}

  uint32_t count() const { return mask_ + 1; }
  uint32_t preferred() const { return this_thread.writer_slot & mask_; }

  WriterSlot& operator[](uint32_t number) { return state_.slots[number]; }
  const WriterSlot& operator[](uint32_t number) const {
    return state_.slots[number];
  }
  // Indexed by ClassId.
  ChunkCache* ChunkCachesOf(uint32_t number) {
    return state_.chunk_caches + number * caches_per_slot_;
  }
  const ChunkCache* ChunkCachesOf(uint32_t number) const {
    return state_.chunk_caches + number * caches_per_slot_;
  }

  bool TryLock(uint32_t number) {
    return CompareExchange(state_.slots[number].holder, 0, participant_.id());
  }
  // Returns the slot's number.
  uint32_t LockAny() {
    const uint32_t number = preferred();
    if (Load(*state_.stopper) == 0 && TryLock(number)) [[likely]] {
      return number;
    }
    return LockAnother();
  }
  void Unlock(uint32_t number) { StoreRelease(state_.slots[number].holder, 0); }

  // Finds, without waiting, the slots whose holders have died.
  void ReleaseDeadHolders();
  // Returns once none of this participant's threads holds a slot.
  void AwaitOwnWriters() const;
  // For the cache's only user.
  void ReleaseAll();

  // For a flush: every slot takes new tokens, and counts its items from zero.
  void ResetTokensAndItemCounts(const WritersStopped&);
  // For recovery: the same, and every slot forgets its free chunks.
  void Reset(const WritersStopped& stopped);

 private:
  friend class AllSlotsLock;
  friend class PreferredSlotLock;

  std::span<ChunkCache> all_chunk_caches() {
    return {state_.chunk_caches, count() * caches_per_slot_};
  }
  uint32_t LockAnother();
  // Takes a slot's word or the stopper's.
  void Acquire(ParticipantId& word);
  Liveness ReleaseIfDead(ParticipantId& word);
  void Wait(ParticipantId& word, Backoff& backoff);

  Regions state_;
  uint32_t mask_;
  size_t caches_per_slot_;
  Participant& participant_;
  RecoveryLog& recovery_log_;
};

// A hold on this thread's usual slot, for a write that never waits.
class PreferredSlotLock {
 public:
  PreferredSlotLock() = default;
  PreferredSlotLock(const PreferredSlotLock&) = delete;
  PreferredSlotLock& operator=(const PreferredSlotLock&) = delete;
  ~PreferredSlotLock() {
    if (slot_ != nullptr) StoreRelease(slot_->holder, 0);
  }

  // False if the slot is busy or the participant may not write. Call it once.
  bool TryAcquire(WriterSlots& slots) {
    const uint32_t number = slots.preferred();
    const Participant& participant = slots.participant_;
    WriterSlot& slot = slots[number];
    holder_ = participant.id();
    if (!participant.may_write_at_once() || Load(*slots.state_.stopper) != 0 ||
        !CompareExchange(slot.holder, 0, holder_)) [[unlikely]] {
      return false;
    }
    slot_ = &slot;
    chunk_caches_ = slots.ChunkCachesOf(number);
    // A closer waits for the slots after it has set its flag.
    return !participant.is_closing();
  }

  ParticipantId holder() const { return holder_; }
  WriterSlot* operator->() const { return slot_; }
  ChunkCache& chunk_cache(ClassId id) const { return chunk_caches_[id]; }

 private:
  WriterSlot* slot_ = nullptr;
  ChunkCache* chunk_caches_ = nullptr;
  ParticipantId holder_ = 0;
};

// Stops every writer for as long as it lives.
class AllSlotsLock : public WritersStopped {
 public:
  explicit AllSlotsLock(WriterSlots& slots);
  AllSlotsLock(const AllSlotsLock&) = delete;
  AllSlotsLock& operator=(const AllSlotsLock&) = delete;
  ~AllSlotsLock() { Release(slots_.count()); }

 private:
  void Release(uint32_t count);

  WriterSlots& slots_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_SLOTS_WRITER_SLOTS_H_
