// A flush is one store: every CAS token issued so far becomes too low to count.
#ifndef SLABCACHE_ENGINE_WRITE_FLUSH_H_
#define SLABCACHE_ENGINE_WRITE_FLUSH_H_

#include "engine/format/header.h"
#include "engine/layout/core.h"
#include "engine/write/session.h"

namespace slabcache::internal {

inline void FlushNow(ExclusiveSession& session) {
  Header& header = session.core().header();
  Store(header.flushed_below, Load(header.cas_ceiling));
  // In this order, so that neither a reader nor recovery sees a revival.
  StoreRelease(header.flush_at, kNever);
  session.core().writer_slots.ResetTokensAndItemCounts(session);
  session.core().expiry.SetAll(session, 0);
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_FLUSH_H_
