// Every writer holds one writer slot for the length of its call. A writer slot
// is not a part of the keys: any thread may use any, and only prefers one, so
// it is rarely contended. Holding it gives the thread free chunks, CAS tokens
// and counters of its own, and in a file it is how others learn of the thread's
// death. Holding all of them stops every writer.
#ifndef SLABCACHE_ENGINE_SLOTS_WRITER_SLOTS_H_
#define SLABCACHE_ENGINE_SLOTS_WRITER_SLOTS_H_

#include <pthread.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/counters/thread.h"
#include "engine/index/index.h"
#include "platform/atomic.h"
#include "slab/carver.h"
#include "slab/slabs.h"

namespace slabcache::internal {

enum class Event {
  kSetCommand,
  kFlushCommand,
  kGetExpired,
  kGetFlushed,
  kDeleteMiss,
  kIncrementMiss,
  kDecrementMiss,
  kCasMiss,
  kTouchMiss,
  kTooLarge,
  kPageMoved,
  kChunkMoved,
  kCount,
};

enum class ClassEvent {
  kStore,
  kDeleteHit,
  kIncrementHit,
  kDecrementHit,
  kCasHit,
  kCasMismatch,
  kTouchHit,
  kEviction,
  kEvictionWithTtl,
  kReclaim,
  kOutOfMemory,
  kCount,
};

template <typename Name>
struct Counts {
  std::array<uint64_t, static_cast<size_t>(Name::kCount)> values;

  uint64_t& operator[](Name name) { return values[static_cast<size_t>(name)]; }
  uint64_t operator[](Name name) const {
    return values[static_cast<size_t>(name)];
  }
  Counts& operator+=(const Counts& other) {
    for (size_t i = 0; i < values.size(); ++i) values[i] += other.values[i];
    return *this;
  }
};

struct alignas(kCacheLine) WriterSlot {
  // A private cache cannot lose a holder, so one word is lock enough.
  uint32_t gate;
  bool has_free_chunks;  // False only if it surely has none for items.
  uint64_t next_cas, cas_end;
  Counts<Event> events;
  pthread_mutex_t robust_gate;
};

// A writer slot's share of one class.
struct alignas(kCacheLine) ChunkCache {
  ChunkList free;
  uint32_t unreported_chunks;  // Allocated since upkeep last ran.
  // One writer slot may add what another subtracts; only the sums mean
  // anything.
  uint64_t items, bytes;
  Counts<ClassEvent> events;
};

class WriterSlots {
 public:
  // `count` is a power of two. `robust` is for a cache that processes share.
  WriterSlots(Carver& carver, uint32_t count, const SizeClasses& classes,
              const Index& index, bool robust)
      : mask_(count - 1),
        robust_(robust),
        slots_(carver.Take<WriterSlot>(count)),
        caches_per_slot_(classes.table_size()),
        chunk_caches_(carver.Take<ChunkCache>(count * caches_per_slot_)),
        index_(index) {}

  uint32_t count() const { return mask_ + 1; }
  bool robust() const { return robust_; }
  WriterSlot& operator[](uint32_t number) const { return slots_[number]; }
  // Indexed by ClassId.
  ChunkCache* ChunkCachesOf(uint32_t number) const {
    return chunk_caches_ + number * caches_per_slot_;
  }
  uint32_t preferred() const {
    this_thread.Identify();
    return this_thread.shard & mask_;
  }

  // Each marks the index broken if it inherits a writer slot from the dead.
  bool TryLock(uint32_t number) const {
    WriterSlot& shard = slots_[number];
    if (robust_)
      return Inherit(shard, pthread_mutex_trylock(&shard.robust_gate));
    return CompareExchange(shard.gate, 0, 1);
  }
  uint32_t LockAny() const {
    const uint32_t number = preferred();
    return TryLock(number) ? number : LockAnother();
  }
  void LockAll() const;

  void Unlock(uint32_t number) const {
    if (robust_) {
      pthread_mutex_unlock(&slots_[number].robust_gate);
    } else {
      StoreRelease(slots_[number].gate, 0);
    }
  }
  void UnlockAll() const;

  // For a file's only user, since the last one's mutexes mean nothing now.
  void ResetGates() const;

 private:
  bool Inherit(WriterSlot& shard, int result) const {
    return result == 0 || InheritFromDead(shard, result);
  }
  bool InheritFromDead(WriterSlot& shard, int result) const;
  void Lock(uint32_t number) const;
  uint32_t LockAnother() const;

  uint32_t mask_;
  bool robust_;
  WriterSlot* slots_;
  size_t caches_per_slot_;
  ChunkCache* chunk_caches_;
  const Index& index_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_SLOTS_WRITER_SLOTS_H_
