#include "engine/writer/session.h"

#include "absl/cleanup/cleanup.h"

namespace slabcache::internal {

// A lock is only ever held together with the shard that its word names. So if
// that shard can be locked while the word stays, the holder is no more.
void Session::CheckHolder(const LockWord& word) {
  Require(!core_.index.shape().broken());
  const LockWord holder = Load(word);
  if (!IsHeld(holder)) return;
  const uint32_t number = holder >> 1;
  Require(!exclusive_ && number != number_ && number < core_.shards.count());
  if (!core_.shards.TryLock(number)) return;
  const bool released = Load(word) != holder;
  core_.shards.Unlock(number);
  Require(released);
}

void Session::Abandon() {
  core_.index.SetBroken(true);
  abandoned_ = true;
  throw Abandoned{result_};  // NOLINT(hicpp-exception-baseclass)
}

uint32_t Session::Restock(ClassId id, uint32_t count, Slabs::Growth growth) {
  const uint32_t taken = core_.slabs.Take(*this, id, count, free(id), growth);
  if (taken > 0) Store(shard_->has_free_chunks, true);
  return taken;
}

void Session::ReturnFromIdleShards(ClassId id) {
  for (uint32_t number = 0; number < core_.shards.count(); ++number) {
    const bool held = exclusive_ || number == number_;
    if (!held && !core_.shards.TryLock(number)) continue;
    const absl::Cleanup unlock = [&] {
      if (!held) core_.shards.Unlock(number);
    };
    // A dead holder may have left its lists half changed.
    Require(!core_.index.shape().broken());
    ChunkList& list = core_.shards.StocksOf(number)[id].free;
    core_.slabs.Give(*this, id, list.count, list);
  }
}

void Session::ReturnEverything() {
  for (ClassId id = 1; id <= core_.classes().line_class(); ++id) {
    ReturnFromIdleShards(id);
  }
  for (uint32_t number = 0; number < core_.shards.count(); ++number) {
    Store(core_.shards[number].has_free_chunks, false);
  }
}

}  // namespace slabcache::internal
