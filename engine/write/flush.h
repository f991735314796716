// A flush is one store: every CAS token issued so far becomes too low to count.
#ifndef SLABCACHE_ENGINE_WRITE_FLUSH_H_
#define SLABCACHE_ENGINE_WRITE_FLUSH_H_

#include "engine/format/header.h"
#include "engine/layout/core.h"

namespace slabcache::internal {

// Makes each writer slot start afresh on tokens and on its counts of items.
// This and FlushNow() require that there is no other writer.
inline void ResetTokensAndItemCounts(const Core& core) {
  for (uint32_t number = 0; number < core.writer_slots.count(); ++number) {
    core.writer_slots[number].next_cas = core.writer_slots[number].cas_end = 0;
    ChunkCache* caches = core.writer_slots.ChunkCachesOf(number);
    for (ClassId id = 1; id <= core.classes().count(); ++id) {
      caches[id].items = caches[id].bytes = 0;
    }
  }
}

inline void FlushNow(const Core& core) {
  Store(core.header->flushed_below, Load(core.header->cas_ceiling));
  // In this order, so that neither a reader nor recovery sees a revival.
  StoreRelease(core.header->flush_at, kNever);
  ResetTokensAndItemCounts(core);
  core.expiry.SetAll(0);
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_FLUSH_H_
