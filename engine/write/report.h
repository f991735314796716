// Tells the listeners of a change to an item, whose bucket must be locked.
#ifndef SLABCACHE_ENGINE_WRITE_REPORT_H_
#define SLABCACHE_ENGINE_WRITE_REPORT_H_

#include <cstdint>

#include "engine/items/item.h"
#include "engine/layout/core.h"
#include "platform/inline.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Does nothing unless the item has a user's value.
void PublishItem(Core& core, uint32_t listeners, slabcache_event_kind kind,
                 Item item, Time now);

// Call it only if Tap::MayWant().
SLABCACHE_INLINE inline void ReportItem(Core& core, slabcache_event_kind kind,
                                        uint64_t hash, Item item, Time now) {
  if (const uint32_t listeners = core.tap.Select(kind, hash, item.key()))
      [[unlikely]] {
    PublishItem(core, listeners, kind, item, now);
  }
}

// Why an item that is dead is so.
inline slabcache_event_kind CauseOfDeath(const Core& core, const Item& item,
                                         Time now) {
  if (core.IsFlushed(item)) return SLABCACHE_EVENT_FLUSHED;
  return core.clock.HasPassed(item.deadline(), now)
             ? SLABCACHE_EVENT_EXPIRED
             : SLABCACHE_EVENT_INVALIDATED;
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_REPORT_H_
