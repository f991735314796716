// Set, add, replace and compare-and-swap, with no tags. The usual cases are
// inline, because their length is the cache's speed.
#ifndef SLABCACHE_ENGINE_OPERATIONS_SET_H_
#define SLABCACHE_ENGINE_OPERATIONS_SET_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "engine/layout/core.h"
#include "engine/operations/in_place.h"
#include "engine/operations/put.h"
#include "engine/operations/store.h"
#include "engine/operations/transaction.h"
#include "platform/inline.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// One try at a short key that is new and has a free chunk waiting. Without
// Mutate()'s retries, a set is short enough to overlap its cache misses with
// the next call's, as a get does.
SLABCACHE_INLINE inline Attempt InsertUsualCase(Core& core, const Draft& draft,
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
    session.Count(Counter::kSetCommand);
    return SLABCACHE_OK;
  });
}

SLABCACHE_INLINE inline Attempt StoreInPlace(Core& core, PlainEntry& entry,
                                             const StoreRequest& request,
                                             Draft draft) {
  const bool is_cas = request.condition == Condition::kSameCas;
  if (request.condition ==
      (entry.found() ? Condition::kAbsent : Condition::kPresent)) {
    if (draft.size() > core.max_value_size()) return kTryAgain;
    return entry.Refuse(SLABCACHE_NOT_STORED, Counter::kSetCommand);
  }
  if (request.keeps_ttl()) draft.deadline = entry.item().deadline();
  if (!entry.found() || (is_cas && entry.item().cas() != request.token) ||
      !entry.Overwrite(draft)) {
    return kTryAgain;
  }
  entry.Count(Counter::kSetCommand);
  if (is_cas) entry.Count(ClassCounter::kCasHit);
  return SLABCACHE_OK;
}

SLABCACHE_INLINE inline slabcache_status StoreValue(Core& core,
                                                    const StoreRequest& request,
                                                    const Probe& probe,
                                                    Time now) {
  if ((request.ttl_ms >= 0 || request.keeps_ttl()) &&
      request.size() <= kMaxChunkSize) [[likely]] {
    Draft draft = request.ToDraft();
    draft.deadline = DeadlineFor(request.ttl_ms, now);
    const bool is_add = request.condition == Condition::kAbsent;
    bool inserts = false;
    auto store = [&](PlainEntry& entry) {
      inserts =
          !entry.found() && (is_add || request.condition == Condition::kAlways);
      return inserts ? kTryAgain : StoreInPlace(core, entry, request, draft);
    };
    // An add never writes over a value.
    Attempt result = TryInPlace(core, request.key, probe, now,
                                is_add ? 0 : request.size(), store);
    if (inserts) result = InsertUsualCase(core, draft, probe, now);
    if (result) [[likely]] {
      return *result;
    }
  }
  return StoreInAnyCase(core, request, probe.hash, now);
}

SLABCACHE_INLINE inline slabcache_status StoreValue(
    Core& core, const StoreRequest& request) {
  const Probe probe = PrefetchBucket(core, request.key);
  return StoreValue(core, request, probe, TimeForWrite(core, request.ttl_ms));
}

// Carries on from `done`, which it advances.
slabcache_status SetMany(Core& core,
                         std::span<slabcache_assignment> assignments,
                         size_t& done);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_SET_H_
