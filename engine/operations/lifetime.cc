#include "engine/operations/lifetime.h"

#include "engine/operations/in_place.h"
#include "engine/operations/transaction.h"
#include "engine/recovery/recovery.h"

namespace slabcache::internal {

slabcache_status TouchEntry(Entry& entry, int64_t ttl_ms) {
  Session& session = entry.session();
  if (!entry.has_value()) {
    session.Count(Counter::kTouchMiss);
    return SLABCACHE_NOT_FOUND;
  }
  session.Count(entry.class_id(), ClassCounter::kTouchHit);
  if (ttl_ms < 0) return entry.Erase(SLABCACHE_OK);
  entry.MarkUsed();
  entry.SetDeadline(WithStalePeriod(DeadlineFor(ttl_ms, session.now()),
                                    Extension(entry.item()).stale_ms()));
  return SLABCACHE_OK;
}

[[gnu::flatten]] slabcache_status Touch(Core& core, std::string_view key,
                                        int64_t ttl_ms) {
  const Probe probe = PrefetchBucket(core, key);
  const Time now = TimeForWrite(core, ttl_ms);
  const Attempt result = TryInPlace(
      core, key, probe, now, /*value_size=*/0,
      [&](PlainEntry& entry) { return TouchEntry(entry, ttl_ms, now); });
  if (result) [[likely]] {
    return *result;
  }
  return Mutate(core, key, probe, now, [ttl_ms](Entry& entry, Shortage&) {
    return Attempt(TouchEntry(entry, ttl_ms));
  });
}

[[gnu::flatten]] slabcache_status Delete(Core& core, std::string_view key,
                                         std::optional<uint64_t> cas) {
  auto erase = [&](Entry& entry, Shortage&) -> Attempt {
    if (!entry.has_value()) {
      entry.session().Count(Counter::kDeleteMiss);
      core.tap.Report(Tap::kWrites, SLABCACHE_EVENT_DELETE_MISS, entry.hash(),
                      key);
      // A plain delete also ends any lease, since the loader may have read the
      // data that this delete invalidates.
      return cas ? SLABCACHE_NOT_FOUND : entry.Erase(SLABCACHE_NOT_FOUND);
    }
    if (cas && *cas != entry.item().cas()) return SLABCACHE_EXISTS;
    entry.session().Count(entry.class_id(), ClassCounter::kDeleteHit);
    return entry.Erase(SLABCACHE_OK);
  };
  return Mutate(core, key, core.clock.Now(), erase);
}

slabcache_status FlushAll(Core& core, int64_t delay_ms) {
  const Time now = core.clock.Precise();
  return TransactExclusively(
      core, now, [&](ExclusiveSession& session) -> Attempt {
        session.Count(Counter::kFlushCommand);
        if (delay_ms > 0) {
          Store(core.header().flush_at, After(now, delay_ms));
        } else {
          FlushNow(session);
        }
        return SLABCACHE_OK;
      });
}

}  // namespace slabcache::internal
