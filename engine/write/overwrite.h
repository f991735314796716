// The commonest write: a plain item gets a new value in the chunk that it has.
//
// It finds the item as a reader does, and then locks the bucket only if that is
// unchanged, so it searches once and holds its locks just for the copy. It
// never waits and needs no memory, and so does without a Session.
#ifndef SLABCACHE_ENGINE_WRITE_OVERWRITE_H_
#define SLABCACHE_ENGINE_WRITE_OVERWRITE_H_

#include <cstdint>

#include "engine/index/optimistic_read.h"
#include "engine/items/item.h"
#include "engine/layout/core.h"
#include "engine/slots/writer_slots.h"
#include "sync/lock.h"
#include "sync/racy.h"

namespace slabcache::internal {

enum class Overwrite {
  kDone,
  kNoItem,   // The key was absent.
  kUnusual,  // Nothing was done.
};

// Requires a plain draft with a short key, in one part. If it is done, `use` is
// for the caller to record.
inline Overwrite TryOverwrite(Core& core, const Draft& draft,
                              const Probe& probe, Time now, Policy::Use& use) {
  const uint64_t footprint = Item::Footprint(draft);
  const OptimisticRead read(core.index, probe);
  MutableItem item;
  {
    const RacyReads racy;
    const BucketSlot slot =
        core.index.Find(*probe.home, probe.hash, [&](Chunk chunk) {
          core.items.PrefetchItemForWrite(chunk, footprint);
          use = core.policy.PrepareHit(chunk, core.slabs.ClassOf(chunk));
          item = core.items.At(chunk);
          return item.HasKey(draft.key);
        });
    if (!slot) return Overwrite::kNoItem;
  }
  const uint64_t growth = footprint - item.lead() - item.value().size();
  if (item.kind() != Kind::kLive || item.chained() || now >= item.deadline() ||
      !core.items.IsBestClass(use.id, footprint) || core.needs_journal() ||
      probe.state.broken()) [[unlikely]] {
    return Overwrite::kUnusual;
  }

  const PreferredSlotLock slot(core.writer_slots);
  // The slot holds off flushes, resizes and recovery. TryLock() sees to the
  // rest.
  if (!slot.held() || core.index.state() != probe.state ||
      core.IsFlushDue(now) || core.IsFlushed(item) ||
      draft.size() > core.max_value_size() || !slot->has_tokens() ||
      !read.TryLock(slot.holder())) [[unlikely]] {
    return Overwrite::kUnusual;
  }
  item.Overwrite(draft, slot->next_cas++);
  core.expiry.NoteStored(core.slabs.PageOf(use.chunk), draft.deadline);
  read.Unlock();

  ChunkCache& cache = slot.chunk_cache(use.id);
  AddAsOwner(cache.bytes, growth);
  cache.events.Count(ClassEvent::kStore);
  slot->events.Count(Event::kSetCommand);
  return Overwrite::kDone;
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_OVERWRITE_H_
