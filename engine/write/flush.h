// A flush is one store: every CAS token issued so far becomes too low to count.
#ifndef SLABCACHE_ENGINE_WRITE_FLUSH_H_
#define SLABCACHE_ENGINE_WRITE_FLUSH_H_

#include "engine/format/header.h"
#include "engine/layout/core.h"
#include "engine/write/session.h"

namespace slabcache::internal {

// Makes each writer slot start afresh on tokens and on its counts of items.
inline void ResetTokensAndItemCounts(ExclusiveSession& session) {
  Core& core = session.core();
  WriterSlots& slots = core.writer_slots;
  for (uint32_t number = 0; number < slots.count(); ++number) {
    slots[number].next_cas = slots[number].cas_end = 0;
    ChunkCache* caches = slots.ChunkCachesOf(number);
    for (ClassId id = 1; id <= core.classes().count(); ++id) {
      Store(caches[id].items, 0);
      Store(caches[id].bytes, 0);
    }
  }
}

inline void FlushNow(ExclusiveSession& session) {
  Header& header = session.core().header();
  Store(header.flushed_below, Load(header.cas_ceiling));
  // In this order, so that neither a reader nor recovery sees a revival.
  StoreRelease(header.flush_at, kNever);
  ResetTokensAndItemCounts(session);
  session.core().expiry.SetAll(session, 0);
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_FLUSH_H_
