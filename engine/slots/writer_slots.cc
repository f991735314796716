#include "engine/slots/writer_slots.h"

#include <stdexcept>

#include "sync/lock.h"

namespace slabcache::internal {

void WriterSlots::ReleaseDeadHolders() {
  ReleaseIfDead(*state_.stopper);
  for (uint32_t number = 0; number < count(); ++number) {
    ReleaseIfDead(state_.slots[number].holder);
  }
}

void WriterSlots::AwaitOwnWriters() const {
  auto await = [this](const ParticipantId& word) {
    for (Backoff backoff;
         Load(word, std::memory_order_seq_cst) == participant_.id();) {
      backoff.Wait();
    }
  };
  await(*state_.stopper);
  for (uint32_t number = 0; number < count(); ++number) {
    await(state_.slots[number].holder);
  }
}

void WriterSlots::ReleaseAll() {
  for (uint32_t number = 0; number < count(); ++number) Unlock(number);
  StoreRelease(*state_.stopper, 0);
}

void WriterSlots::ResetTokensAndItemCounts(const WritersStopped&) {
  for (WriterSlot& slot : std::span(state_.slots, count())) {
    slot.next_cas = slot.cas_end = 0;
  }
  for (ChunkCache& cache : all_chunk_caches()) {
    Store(cache.items, 0);
    Store(cache.bytes, 0);
  }
}

void WriterSlots::Reset(const WritersStopped& stopped) {
  ResetTokensAndItemCounts(stopped);
  for (ChunkCache& cache : all_chunk_caches()) {
    cache.free.head = kNoChunk;
    Store(cache.free.count, 0);
    cache.chunks_since_upkeep = 0;
  }
}

// A holder may have lost its CPU, so any other slot is quicker than waiting.
uint32_t WriterSlots::LockAnother() {
  for (Backoff backoff;;) {
    if (Load(*state_.stopper) != 0) {
      Wait(*state_.stopper, backoff);
      continue;
    }
    for (uint32_t tries = 0; tries < count(); ++tries) {
      const uint32_t number = ++this_thread.writer_slot & mask_;
      // Looking first leaves a busy slot's cache line with its holder.
      if (Load(state_.slots[number].holder) == 0 && TryLock(number)) {
        return number;
      }
    }
    Wait(state_.slots[++this_thread.writer_slot & mask_].holder, backoff);
  }
}

void WriterSlots::Acquire(ParticipantId& word) {
  for (Backoff backoff;
       Load(word) != 0 || !CompareExchange(word, 0, participant_.id());) {
    Wait(word, backoff);
  }
}

Liveness WriterSlots::ReleaseIfDead(ParticipantId& word) {
  const ParticipantId holder = Load(word);
  if (holder == 0) return Liveness::kAlive;
  const Liveness liveness = participant_.LivenessOf(holder);
  // It may have finished its write before it ended.
  if (liveness != Liveness::kDead || Load(word) != holder) return liveness;
  // In this order, so that whoever takes the slot next sees the index broken.
  if (&word != state_.stopper) {
    recovery_log_.Request(RecoveryReason::kWriterDied);
  }
  CompareExchange(word, holder, 0);
  return liveness;
}

void WriterSlots::Wait(ParticipantId& word, Backoff& backoff) {
  const Liveness liveness =
      backoff.is_long() ? ReleaseIfDead(word) : Liveness::kAlive;
  if (liveness == Liveness::kDead) return;
  if (liveness == Liveness::kUnknown &&
      backoff.slept() > kPatienceForUnknownHolder) {
    throw std::runtime_error(
        "cannot tell whether another user of the cache has died: that process "
        "or this one has closed the cache's descriptors, and cannot open its "
        "file again");
  }
  backoff.Wait();
}

AllSlotsLock::AllSlotsLock(WriterSlots& slots) : slots_(slots) {
  slots.Acquire(*slots.state_.stopper);
  uint32_t locked = 0;
  try {
    for (; locked < slots.count(); ++locked) {
      slots.Acquire(slots[locked].holder);
    }
  } catch (...) {
    Release(locked);
    throw;
  }
}

void AllSlotsLock::Release(uint32_t count) {
  for (uint32_t number = 0; number < count; ++number) slots_.Unlock(number);
  StoreRelease(*slots_.state_.stopper, 0);
}

}  // namespace slabcache::internal
