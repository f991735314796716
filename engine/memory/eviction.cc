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
  Probe probes[kMostVictims];
  LocateAll(core, chunks, probes);
  uint32_t removed = 0;
  for (size_t i = 0; i < chunks.size(); ++i) {
    Entry entry(session, probes[i]);
    if (entry.FindChunk(chunks[i]) &&
        (removal == Removal::kAny ||
         core.IsDead(entry.item(), session.now()))) {
      entry.Evict();
      ++removed;
    }
  }
  session.Trim(core.classes().line_class());
  return removed;
}

uint32_t Evict(Session& session, ClassId id, uint32_t count, Urgency urgency) {
  Chunk victims[kMostVictims];
  const size_t found = session.core().policy.Victims(
      session, id, {victims, std::min<size_t>(count, kMostVictims)}, urgency);
  return RemoveItems(session, {victims, found}, Removal::kAny);
}

}  // namespace slabcache::internal
