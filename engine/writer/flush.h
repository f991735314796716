// A flush is one store: every CAS token issued so far becomes too low to count.
#ifndef SLABCACHE_ENGINE_WRITER_FLUSH_H_
#define SLABCACHE_ENGINE_WRITER_FLUSH_H_

#include "engine/core/core.h"
#include "engine/core/format.h"

namespace slabcache::internal {

// Makes each shard start afresh on tokens and on its counts of items. This and
// FlushNow() require that there is no other writer.
inline void ResetTokensAndItemCounts(const Core& core) {
  for (uint32_t number = 0; number < core.shards.count(); ++number) {
    core.shards[number].next_cas = core.shards[number].cas_end = 0;
    Stock* stocks = core.shards.StocksOf(number);
    for (ClassId id = 1; id <= core.classes().count(); ++id) {
      stocks[id].items = stocks[id].bytes = 0;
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

#endif  // SLABCACHE_ENGINE_WRITER_FLUSH_H_
