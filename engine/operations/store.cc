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
  if (request.size() > entry.session().core().max_value_size()) {
    return Refuse(entry, request, RefuseTooLarge(entry.session()));
  }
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

Attempt StoreAndCount(Entry& entry, Shortage& shortage,
                      const StoreRequest& request) {
  Session& session = entry.session();
  // The limit cannot change while a writer slot is held.
  if (request.size() > session.core().max_value_size()) [[unlikely]] {
    return Refuse(entry, request, RefuseTooLarge(session));
  }
  const Attempt result = TryStore(entry, shortage, request);
  if (!result) return result;
  session.Count(Event::kSetCommand);
  if (request.condition == Condition::kSameCas) CountCas(entry, *result);
  return result;
}

slabcache_status StoreAt(Core& core, const StoreRequest& request,
                         const Probe& probe, Time now) {
  auto store = [&](Entry& entry, Shortage& shortage) {
    return StoreAndCount(entry, shortage, request);
  };
  return Explain(core, Mutate(core, request.key, probe, now, store),
                 request.size());
}

}  // namespace

[[gnu::noinline, gnu::flatten]] slabcache_status SetInAnyCase(
    Core& core, std::string_view key, std::string_view value, uint32_t flags,
    int64_t ttl_ms, uint64_t hash, Time now) {
  return StoreAt(core, {key, value, flags, ttl_ms}, core.index.Locate(hash),
                 now);
}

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
  Tags tags(core, names);
  request.tags = &tags;
  const slabcache_status status = MutateWithTags(
      core, request.key, request.ttl_ms, tags,
      [&](Entry& entry, Shortage& shortage) {
        return StoreAndCount(entry, shortage, request);
      },
      [&](Entry& entry) { return RefuseTags(entry, request); });
  return Explain(core, status, request.size());
}

}  // namespace slabcache::internal
