#include "engine/write/session.h"

#include "absl/cleanup/cleanup.h"

namespace slabcache::internal {

// A lock is only ever held together with the writer slot that its word names.
// So if that writer slot can be locked while the word stays, the holder is no
// more.
void Session::CheckHolder(const LockWord& word) {
  Require(!core_.index.state().broken());
  const LockWord holder = Load(word);
  if (!IsHeld(holder)) return;
  const uint32_t number = holder >> 1;
  Require(!exclusive_ && number != number_ &&
          number < core_.writer_slots.count());
  if (!core_.writer_slots.TryLock(number)) return;
  const bool released = Load(word) != holder;
  core_.writer_slots.Unlock(number);
  Require(released);
}

void Session::Abandon() {
  core_.index.SetBroken(true);
  abandoned_ = true;
  throw Abandoned{result_};  // NOLINT(hicpp-exception-baseclass)
}

uint32_t Session::Refill(ClassId id, uint32_t count, Slabs::Growth growth) {
  const uint32_t taken = core_.slabs.Take(*this, id, count, free(id), growth);
  if (taken > 0) Store(slot_->has_free_chunks, true);
  return taken;
}

void Session::ReturnFromIdleSlots(ClassId id) {
  for (uint32_t number = 0; number < core_.writer_slots.count(); ++number) {
    const bool held = exclusive_ || number == number_;
    if (!held && !core_.writer_slots.TryLock(number)) continue;
    const absl::Cleanup unlock = [&] {
      if (!held) core_.writer_slots.Unlock(number);
    };
    // A dead holder may have left its lists half changed.
    Require(!core_.index.state().broken());
    ChunkList& list = core_.writer_slots.ChunkCachesOf(number)[id].free;
    core_.slabs.Give(*this, id, list.count, list);
  }
}

void Session::ReturnEverything() {
  for (ClassId id = 1; id <= core_.classes().line_class(); ++id) {
    ReturnFromIdleSlots(id);
  }
  for (uint32_t number = 0; number < core_.writer_slots.count(); ++number) {
    Store(core_.writer_slots[number].has_free_chunks, false);
  }
}

}  // namespace slabcache::internal
