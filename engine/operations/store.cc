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
    session.Count(Counter::kCasMiss);
  } else if (status == SLABCACHE_EXISTS) {
    session.Count(entry.class_id(), ClassCounter::kCasMismatch);
  } else if (status == SLABCACHE_OK) {
    session.Count(entry.class_id(), ClassCounter::kCasHit);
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

Attempt PutRequested(Entry& entry, Shortage& shortage,
                     const StoreRequest& request) {
  const bool keeps_ttl = request.keeps_ttl();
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

// put() stores the value, if the request comes to that.
template <typename Put>
Attempt TryStore(Entry& entry, const StoreRequest& request, Put put) {
  const slabcache_status allowed = Test(entry, request);
  if (allowed != SLABCACHE_OK) {
    // As in memcached, a refused add counts as a use.
    if (request.condition == Condition::kAbsent) entry.MarkUsed();
    return allowed;
  }
  if (request.ttl_ms < 0 && !request.keeps_ttl()) [[unlikely]] {
    return entry.Erase(SLABCACHE_OK);
  }
  const Attempt result = put();
  if (result == SLABCACHE_NO_MEMORY) [[unlikely]] {
    return Refuse(entry, request, *result);
  }
  return result;
}

template <typename Put>
Attempt StoreAndCount(Entry& entry, const StoreRequest& request, Put put) {
  Session& session = entry.session();
  // The limit cannot change while a writer slot is held.
  if (request.size() > session.core().max_value_size()) [[unlikely]] {
    return Refuse(entry, request, RefuseTooLarge(session));
  }
  const Attempt result = TryStore(entry, request, put);
  if (!result) return result;
  session.Count(Counter::kSetCommand);
  if (request.condition == Condition::kSameCas) CountCas(entry, *result);
  return result;
}

Attempt StoreEntry(Entry& entry, Shortage& shortage,
                   const StoreRequest& request) {
  return StoreAndCount(entry, request,
                       [&] { return PutRequested(entry, shortage, request); });
}

}  // namespace

[[gnu::noinline, gnu::flatten]] slabcache_status StoreInAnyCase(
    Core& core, StoreRequest request, uint64_t hash, Time now) {
  auto store = [&](Entry& entry, Shortage& shortage) {
    return StoreEntry(entry, shortage, request);
  };
  return Explain(core,
                 Mutate(core, request.key, core.index.Locate(hash), now, store),
                 request.size());
}

slabcache_status StoreTagged(Core& core, StoreRequest request, TagNames names) {
  Tags tags(core, names);
  request.tags = &tags;
  const slabcache_status status = MutateWithTags(
      core, request.key, request.ttl_ms, tags,
      [&](Entry& entry, Shortage& shortage) {
        return StoreEntry(entry, shortage, request);
      },
      [&](Entry& entry) {
        return *StoreAndCount(entry, request,
                              [] { return SLABCACHE_NO_MEMORY; });
      });
  return Explain(core, status, request.size());
}

}  // namespace slabcache::internal
