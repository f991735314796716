// StoreValue() with Condition::kAlways, and quicker. It is inline, because its
// length is the cache's speed.
#ifndef SLABCACHE_ENGINE_OPERATIONS_SET_H_
#define SLABCACHE_ENGINE_OPERATIONS_SET_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "engine/layout/core.h"
#include "engine/operations/put.h"
#include "engine/operations/store.h"
#include "engine/operations/transaction.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// One try at the usual cases: a short key that is new and has a free chunk
// waiting, or whose plain item can be overwritten in place. Without Mutate()'s
// retries, a set is short enough to overlap its cache misses with the next
// call's, as a get does.
inline Attempt SetUsualCase(Core& core, const Draft& draft, const Probe& probe,
                            Time now) {
  const Fit fit = core.items.FitFor(draft);
  return TryShared(core, now, [&](Session& session) -> Attempt {
    if (core.index.state() != probe.state ||
        draft.size() > core.max_value_size()) [[unlikely]] {
      return kTryAgain;
    }
    Entry entry(session, probe);
    const bool is_stored = entry.FindShortKey(draft.key)
                               ? entry.item().kind() == Kind::kLive &&
                                     !entry.IsReclaimable() &&
                                     entry.PutInPlace(draft, fit)
                               : core.policy.ClassToUse(fit.id) == fit.id &&
                                     entry.PutNew(draft, fit);
    if (!is_stored) [[unlikely]] {
      return kTryAgain;
    }
    session.Count(Event::kSetCommand);
    return SLABCACHE_OK;
  });
}

inline slabcache_status Set(Core& core, std::string_view key,
                            std::string_view value, uint32_t flags,
                            int64_t ttl_ms, const Probe& probe, Time now) {
  const Draft draft = {key, value, flags, DeadlineFor(ttl_ms, now)};
  if (ttl_ms >= 0 && key.size() <= kLongestShortKey &&
      value.size() <= kMaxChunkSize) [[likely]] {
    if (const Attempt result = SetUsualCase(core, draft, probe, now))
        [[likely]] {
      return *result;
    }
  }
  return SetInAnyCase(core, key, value, flags, ttl_ms, probe.hash, now);
}

inline slabcache_status Set(Core& core, std::string_view key,
                            std::string_view value, uint32_t flags,
                            int64_t ttl_ms) {
  const Probe probe = PrefetchBucket(core, key);
  const Time now = TimeForWrite(core, ttl_ms);
  PrefetchItem(core, probe, Item::Footprint({key, value, flags}));
  return Set(core, key, value, flags, ttl_ms, probe, now);
}

// Carries on from `done`, which it advances.
slabcache_status SetMany(Core& core,
                         std::span<slabcache_assignment> assignments,
                         size_t& done);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_SET_H_
