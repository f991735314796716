#include "engine/memory/eviction.h"

#include <algorithm>

#include "engine/write/entry.h"

namespace slabcache::internal {

void LocateAll(const Core& core, std::span<const Chunk> chunks, Probe* probes) {
  for (const Chunk chunk : chunks) {
    core.items.PrefetchItemForWrite(chunk, Item::kHeaderSize + 24);
  }

  for (size_t i = 0; i < chunks.size(); ++i) {
    probes[i] = core.index.Locate(core.items.HashAt(chunks[i]));
    PrefetchForWrite(probes[i].home);
  }
}

[[gnu::flatten]] uint32_t RemoveItems(Session& session,
                                      std::span<const Chunk> chunks,
                                      Removal removal) {
  const Core& core = session.core();
  Probe probes[kMostInBatch];
  uint32_t removed = 0;
  for (size_t i = 0; i < chunks.size(); ++i) {
    if (i % kMostInBatch == 0) {
      LocateAll(core,
                chunks.subspan(i, std::min(kMostInBatch, chunks.size() - i)),
                probes);
    }
    Entry entry(session, probes[i % kMostInBatch]);
    if (!entry.FindChunk(chunks[i])) continue;
    if (removal == Removal::kOnlyDead && !entry.IsReclaimable()) continue;
    ++removed;
    if (removal == Removal::kVictims && entry.IsNeededByLoad() &&
        session.MaySpareLoad()) [[unlikely]] {
      entry.MarkUsed();
    } else {
      entry.Evict();
    }
  }
  session.Trim(core.classes().overflow_class());
  return removed;
}

Progress Evict(Session& session, ClassId id, ClassId requester) {
  Core& core = session.core();
  Victims victims(session.BatchFor(id, /*is_growing=*/false),
                  session.protection().items(),
                  session.chunk_cache(id).search_length);
  core.policy.FindVictims(session, id, victims);
  bool advanced =
      victims.chunks().empty()
          ? victims.met_items()
          : RemoveItems(session, victims.chunks(), Removal::kVictims) > 0;
  if (id != requester) {
    for (uint32_t freed = session.ReturnAll(id); freed > 0; --freed) {
      session.Count(Counter::kPageMoved);
    }
    // The class may have no item left, and only free chunks that idle writer
    // slots have kept. Returning those frees its pages.
    if (!advanced) advanced = session.ReturnFromIdleSlots(id);
  }
  return advanced ? Progress::kAdvanced : Progress::kStalled;
}

}  // namespace slabcache::internal
