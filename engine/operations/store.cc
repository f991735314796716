#include "engine/operations/store.h"

#include <algorithm>

#include "engine/operations/put.h"
#include "engine/operations/transaction.h"

namespace slabcache::internal {
namespace {

// SLABCACHE_OK if the request's condition holds.
slabcache_status Test(const Entry& entry, const StoreRequest& request) {
  auto stored_if = [](bool holds) {
    return holds ? SLABCACHE_OK : SLABCACHE_NOT_STORED;
  };
  switch (request.condition) {
    case Condition::kAlways:
      return SLABCACHE_OK;
    case Condition::kAbsent:
      return stored_if(!entry.has_value());
    case Condition::kPresent:
      return stored_if(entry.has_value());
    case Condition::kSameCas:
      break;
  }
  if (!entry.has_value()) return SLABCACHE_NOT_FOUND;
  return entry.item().cas() == request.token ? SLABCACHE_OK : SLABCACHE_EXISTS;
}

void CountCas(const Entry& entry, slabcache_status status) {
  Session& session = entry.session();
  if (status == SLABCACHE_NOT_FOUND) {
    session.Count(Event::kCasMiss);
  } else if (status == SLABCACHE_EXISTS) {
    session.Count(entry.class_id(), ClassEvent::kCasMismatch);
  } else if (status == SLABCACHE_OK) {
    session.Count(entry.class_id(), ClassEvent::kCasHit);
  }
}

// A set that fails must not leave something stale to be served, or a lease to
// be waited on. Only -M, which promises to lose nothing, keeps a value.
slabcache_status Refuse(Entry& entry, const StoreRequest& request,
                        slabcache_status status) {
  const bool is_stale =
      request.condition == Condition::kAlways &&
      (entry.session().core().policy.evicts() || !entry.has_value());
  return is_stale ? entry.Erase(status) : status;
}

// For want of room for the records of the request's tags.
slabcache_status RefuseTags(Entry& entry, const StoreRequest& request) {
  const slabcache_status allowed = Test(entry, request);
  return allowed == SLABCACHE_OK ? Refuse(entry, request, SLABCACHE_NO_MEMORY)
                                 : allowed;
}

Attempt PutRequested(Entry& entry, Shortage& shortage,
                     const StoreRequest& request, bool keeps_ttl) {
  Draft draft = request.ToDraft();
  if (keeps_ttl && request.tags == nullptr)
    return PutInherited(entry, shortage, draft);
  draft.deadline = keeps_ttl
                       ? entry.item().deadline()
                       : DeadlineFor(request.ttl_ms, entry.session().now());
  if (request.tags == nullptr && request.key.size() <= kLongestShortKey)
      [[likely]] {
    return entry.Put(draft, shortage);
  }
  return PutExtended(entry, shortage, draft,
                     request.tags != nullptr ? request.tags->bytes() : "",
                     keeps_ttl ? Extension(entry.item()).stale_ms() : 0);
}

Attempt TryStore(Entry& entry, Shortage& shortage,
                 const StoreRequest& request) {
  const slabcache_status allowed = Test(entry, request);
  if (allowed != SLABCACHE_OK) {
    // As in memcached, a refused add counts as a use.
    if (request.condition == Condition::kAbsent) entry.MarkUsed();
    return allowed;
  }
  const bool keeps_ttl = request.condition == Condition::kSameCas &&
                         request.ttl_ms == SLABCACHE_KEEP_TTL;
  if (request.ttl_ms < 0 && !keeps_ttl) [[unlikely]] {
    return entry.Erase(SLABCACHE_OK);
  }
  const Attempt result = PutRequested(entry, shortage, request, keeps_ttl);
  if (result == SLABCACHE_NO_MEMORY) [[unlikely]] {
    return Refuse(entry, request, *result);
  }
  return result;
}

// With `may_retry`, SLABCACHE_BUSY if the request's tags must be taken again.
slabcache_status StoreAt(Core& core, const StoreRequest& request,
                         const Probe& probe, Time now, bool may_retry = false) {
  auto store = [&](Entry& entry, Shortage& shortage) -> Attempt {
    // The limit cannot change while a writer slot is held.
    if (request.size() > core.max_value_size()) [[unlikely]] {
      return Refuse(entry, request, RefuseTooLarge(entry.session()));
    }
    if (request.tags != nullptr && request.tags->MayHaveBeenRemoved(entry)) {
      if (may_retry) return SLABCACHE_BUSY;
      // The records and the item do not fit together.
      if (request.tags->MayHaveBeenCollected(core))
        return RefuseTags(entry, request);
    }
    const Attempt result = TryStore(entry, shortage, request);
    if (!result) return result;
    entry.session().Count(Event::kSetCommand);
    if (request.condition == Condition::kSameCas) CountCas(entry, *result);
    return result;
  };
  return Explain(core, Mutate(core, request.key, probe, now, store),
                 request.size());
}

[[gnu::noinline, gnu::flatten]] slabcache_status SetAt(
    Core& core, std::string_view key, std::string_view value, uint32_t flags,
    int64_t ttl_ms, Probe probe, Time now) {
  return StoreAt(core, {key, value, flags, ttl_ms}, probe, now);
}

// A set that overwrites its key in place needs none of Mutate()'s retries, and
// without them it is short enough to overlap its cache misses with the next
// call's, as a get does. `guess` is from PrefetchItem().
slabcache_status SetFetched(Core& core, const StoreRequest& request,
                            const Probe& probe, Time now, Chunk guess) {
  const std::string_view key = request.key;
  if (guess != kNoChunk && request.ttl_ms >= 0 &&
      request.size() <= core.max_value_size()) [[likely]] {
    const Draft draft = {key, request.value, request.flags,
                         DeadlineFor(request.ttl_ms, now)};
    const Fit fit = core.items.FitFor(draft);
    auto overwrite = [&](Session& session) -> Attempt {
      if (core.index.state() != probe.state) return kTryAgain;
      Entry entry(session, probe);
      if (!entry.FindChunk(guess) || entry.item().kind() != Kind::kLive ||
          !entry.item().HasKey(key) || entry.IsReclaimable() ||
          !entry.PutInPlace(draft, fit)) [[unlikely]] {
        return kTryAgain;
      }
      session.Count(Event::kSetCommand);
      return SLABCACHE_OK;
    };
    if (const Attempt result = TryShared(core, now, overwrite)) [[likely]] {
      return *result;
    }
  }
  return SetAt(core, key, request.value, request.flags, request.ttl_ms, probe,
               now);
}

}  // namespace

[[gnu::flatten]] slabcache_status StoreValue(Core& core,
                                             const StoreRequest& request) {
  const Probe probe = PrefetchBucket(core, request.key);
  const Time now = TimeForWrite(core, request.ttl_ms);
  // A refused add only reads.
  const bool overwrites = request.condition != Condition::kAbsent;
  PrefetchItem(core, probe,
               Item::Footprint({request.key, overwrites ? request.value : ""}));
  return StoreAt(core, request, probe, now);
}

slabcache_status StoreTagged(Core& core, StoreRequest request, TagNames names) {
  // After that it is stored as if the invalidation had come just after it.
  constexpr int kMostRetries = 3;
  Tags tags(core, names);
  request.tags = &tags;
  for (int retries = 0;; ++retries) {
    slabcache_status status = tags.TakeTokens(core);
    if (status == SLABCACHE_NO_MEMORY) {
      status = Mutate(core, request.key, core.clock.Now(),
                      [&](Entry& entry, Shortage&) -> Attempt {
                        return RefuseTags(entry, request);
                      });
    }
    if (status != SLABCACHE_OK) return Explain(core, status, 0);
    status =
        StoreAt(core, request, PrefetchBucket(core, request.key),
                TimeForWrite(core, request.ttl_ms), retries < kMostRetries);
    if (status != SLABCACHE_BUSY) return status;
  }
}

[[gnu::hot, gnu::flatten]] slabcache_status Set(Core& core,
                                                std::string_view key,
                                                std::string_view value,
                                                uint32_t flags,
                                                int64_t ttl_ms) {
  const Probe probe = PrefetchBucket(core, key);
  const Time now = TimeForWrite(core, ttl_ms);
  const Chunk guess =
      PrefetchItem(core, probe, Item::Footprint({key, value, flags}));
  return SetFetched(core, {key, value, flags, ttl_ms}, probe, now, guess);
}

// Three passes, each of which starts the cache misses that the next one needs.
[[gnu::flatten]] slabcache_status SetMany(
    Core& core, std::span<slabcache_assignment> assignments, size_t& done) {
  constexpr size_t kBatch = 16;
  auto request_of = [](const slabcache_assignment& assignment) {
    return StoreRequest{
        {static_cast<const char*>(assignment.key), assignment.key_size},
        {static_cast<const char*>(assignment.value), assignment.size},
        assignment.flags,
        assignment.ttl_ms};
  };
  while (done < assignments.size()) {
    const auto batch =
        assignments.subspan(done, std::min(kBatch, assignments.size() - done));
    Probe probes[kBatch];
    Chunk guesses[kBatch];
    for (size_t i = 0; i < batch.size(); ++i)
      probes[i] = PrefetchBucket(core, request_of(batch[i]).key);
    for (size_t i = 0; i < batch.size(); ++i) {
      // A batch of long ones would not fit the CPU's cache.
      guesses[i] = PrefetchItem(
          core, probes[i],
          std::min(Item::kHeaderSize + batch[i].key_size + batch[i].size,
                   4 * kCacheLine));
    }
    for (size_t i = 0; i < batch.size(); ++i, ++done) {
      batch[i].status =
          SetFetched(core, request_of(batch[i]), probes[i],
                     TimeForWrite(core, batch[i].ttl_ms), guesses[i]);
      if (batch[i].status == SLABCACHE_CLOSED) return SLABCACHE_CLOSED;
    }
  }
  return SLABCACHE_OK;
}

}  // namespace slabcache::internal
