// The operations that end items, or change when they end. slabcache.h gives
// their rules; the arguments have been checked.
#ifndef SLABCACHE_ENGINE_OPERATIONS_LIFETIME_H_
#define SLABCACHE_ENGINE_OPERATIONS_LIFETIME_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/layout/core.h"
#include "engine/operations/put.h"
#include "engine/write/entry.h"
#include "engine/write/plain_entry.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

slabcache_status Touch(Core& core, std::string_view key, int64_t ttl_ms);
// The part of Touch() that follows the lookup.
slabcache_status TouchEntry(Entry& entry, int64_t ttl_ms);
inline Attempt TouchEntry(PlainEntry& entry, int64_t ttl_ms, Time now) {
  if (!entry.found())
    return entry.Refuse(SLABCACHE_NOT_FOUND, Counter::kTouchMiss);
  if (ttl_ms < 0 || !entry.SetDeadline(DeadlineFor(ttl_ms, now)))
    return kTryAgain;
  entry.Count(ClassCounter::kTouchHit);
  return SLABCACHE_OK;
}

slabcache_status Delete(Core& core, std::string_view key,
                        std::optional<uint64_t> cas);
slabcache_status FlushAll(Core& core, int64_t delay_ms);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_LIFETIME_H_
