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
#include "engine/operations/read.h"
#include "engine/operations/store.h"
#include "engine/operations/transaction.h"
#include "engine/write/overwrite.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// One try at a short key that is new and has a free chunk waiting. Without
// Mutate()'s retries, a set is short enough to overlap its cache misses with
// the next call's, as a get does.
inline Attempt InsertUsualCase(Core& core, const Draft& draft,
                               const Probe& probe, Time now) {
  const Fit fit = core.items.FitFor(draft);
  return TryShared(core, now, [&](Session& session) -> Attempt {
    if (core.index.state() != probe.state ||
        draft.size() > core.max_value_size()) [[unlikely]] {
      return kTryAgain;
    }
    Entry entry(session, probe);
    if (entry.FindShortKey(draft.key) ||
        core.policy.ClassToUse(fit.id) != fit.id || !entry.PutNew(draft, fit))
        [[unlikely]] {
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
    Policy::Use use;
    const Overwrite overwrite = TryOverwrite(core, draft, probe, now, use);
    if (overwrite == Overwrite::kDone) [[likely]] {
      RecordUse(core, use);
      return SLABCACHE_OK;
    }
    if (overwrite == Overwrite::kNoItem) {
      if (const Attempt result = InsertUsualCase(core, draft, probe, now))
        return *result;
    }
  }
  return SetInAnyCase(core, key, value, flags, ttl_ms, probe.hash, now);
}

inline slabcache_status Set(Core& core, std::string_view key,
                            std::string_view value, uint32_t flags,
                            int64_t ttl_ms) {
  const Probe probe = PrefetchBucket(core, key);
  return Set(core, key, value, flags, ttl_ms, probe,
             TimeForWrite(core, ttl_ms));
}

// Carries on from `done`, which it advances.
slabcache_status SetMany(Core& core,
                         std::span<slabcache_assignment> assignments,
                         size_t& done);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_SET_H_
