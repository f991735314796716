#include "engine/write/session.h"

#include "absl/cleanup/cleanup.h"
#include "platform/mapping.h"

namespace slabcache::internal {

void Session::CheckHolder(const LockWord& word, const Backoff& wait) {
  // The holder may have abandoned its work, and be waiting for this slot.
  Require(!core_.index.state().broken());
  const LockWord holder = Load(word);
  if (!IsHeld(holder)) return;
  Require(exclusive_ == nullptr);
  const Liveness liveness = core_.participant.LivenessOf(holder);
  // It may have released the lock before it ended.
  if (liveness == Liveness::kAlive || Load(word) != holder) return;
  if (liveness == Liveness::kDead) Abandon(RecoveryReason::kWriterDied);
  if (wait.slept() > kPatienceForUnknownHolder) {
    Abandon(RecoveryReason::kHolderUnknown);
  }
}

uint32_t Session::Refill(ClassId id, uint32_t count, Growth growth) {
  uint32_t pages_to_keep = Slabs::kKeepAllPages;
  if (growth != Growth::kForbidden) {
    pages_to_keep =
        core_.classes().HoldsItems(id) ? core_.index.reserved_pages() : 0;
  }
  if (growth == Growth::kAboveHeadroom) pages_to_keep += core_.headroom();
  const uint32_t taken =
      core_.slabs.Allocate(*this, id, count, free(id), pages_to_keep);
  if (taken > 0 && core_.classes().HoldsItems(id))
    Store(slot_.has_free_chunks, true);
  return taken;
}

uint32_t Session::LargestBatch(ClassId id) const {
  constexpr uint32_t kMostBytes = 128 * kKiB;
  // All the slots together then keep at most a thirty-second of the class.
  const uint32_t share =
      core_.slabs.allocated_chunks(id) / (64 * core_.writer_slots.count());
  const SizeClasses::Class& size = core_.classes()[id];
  return std::max(size.batch,
                  std::min<uint32_t>({share, kMostBytes / size.chunk_size,
                                      Victims::kMostWanted}));
}

uint32_t Session::BatchFor(ClassId id, bool is_growing) const {
  constexpr uint32_t kChunksPerBatchMember = 64;
  // Trim() would give back any more.
  const uint32_t most =
      std::min<uint32_t>(std::max(2 * core_.classes()[id].batch,
                                  is_growing ? 0 : LargestBatch(id)),
                         Victims::kMostWanted);
  return std::clamp(core_.slabs.allocated_chunks(id) / kChunksPerBatchMember,
                    1U, most);
}

bool Session::ReturnFromIdleSlots(ClassId id) {
  WriterSlots& slots = core_.writer_slots;
  bool had_any = false;
  for (uint32_t number = 0; number < slots.count(); ++number) {
    ChunkList& list = slots.ChunkCachesOf(number)[id].free;
    const bool held = exclusive_ != nullptr || &slots[number] == &slot_;
    if (Load(list.count) == 0 || (!held && !slots.TryLock(number))) continue;
    const absl::Cleanup unlock = [&] {
      if (!held) slots.Unlock(number);
    };
    // A dead holder may have left its lists half changed.
    Require(!core_.index.state().broken());
    core_.slabs.Free(*this, id, list.count, list);
    had_any = true;
  }
  return had_any;
}

void Session::Abandon(RecoveryReason reason, std::source_location place) {
  core_.recovery_log.Request(reason, place);
  abandoned_ = true;
  throw Abandoned{result_};  // NOLINT(hicpp-exception-baseclass)
}

void Session::AbandonAsInconsistent(std::source_location place) {
  Abandon(RecoveryReason::kInconsistent, place);
}

void Session::ReserveCasBlock() {
  Header& header = core_.header();
  const uint64_t first = FetchAdd(header.cas_ceiling, kTokensPerBlock);
  if (first >= kLastTokenCeiling) Abandon(RecoveryReason::kTokensExhausted);
  if (first % kTokensPerSync < kTokensPerBlock)
    SyncRange(&header, sizeof header);
  slot_.next_cas = first;
  slot_.cas_end = first + kTokensPerBlock;
}

void ExclusiveSession::ReturnEverything() {
  for (ClassId id = 1; id <= core().classes().overflow_class(); ++id) {
    ReturnFromIdleSlots(id);
  }
  for (uint32_t number = 0; number < core().writer_slots.count(); ++number) {
    Store(core().writer_slots[number].has_free_chunks, false);
  }
}

}  // namespace slabcache::internal
