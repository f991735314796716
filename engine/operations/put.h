// What the operations that write a value have in common.
#ifndef SLABCACHE_ENGINE_OPERATIONS_PUT_H_
#define SLABCACHE_ENGINE_OPERATIONS_PUT_H_

#include <cstdint>
#include <string_view>

#include "absl/container/fixed_array.h"
#include "engine/items/extension.h"
#include "engine/layout/core.h"
#include "engine/write/entry.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// The coarse clock, unless its lag could matter: to a short TTL, or to which
// side of a waiting flush the write falls on.
inline Time TimeForWrite(const Core& core, int64_t ttl_ms) {
  constexpr int64_t kShortTtlMs = 5000;
  const bool precise = (ttl_ms > 0 && ttl_ms <= kShortTtlMs) ||
                       Load(core.header().flush_at) != kNever;
  return precise ? core.clock.Precise() : core.clock.Now();
}

// It means nothing if the TTL is negative.
inline Time DeadlineFor(int64_t ttl_ms, Time now) {
  return ttl_ms == 0 ? kNever : After(now, ttl_ms);
}

// Stores a draft with a key of any length, and what an extension can add.
Attempt PutExtended(Entry& entry, Shortage& shortage, const Draft& draft,
                    std::string_view tag_bytes, uint64_t stale_ms,
                    const LoadState& load_state = {});

// Stores the draft with the entry's deadline, stale period and tags.
inline Attempt PutInherited(Entry& entry, Shortage& shortage, Draft draft) {
  const Item& item = entry.item();
  draft.deadline = item.deadline();
  if (item.kind() == Kind::kPlain) [[likely]] {
    return entry.Put(draft, shortage);
  }
  const Extension extension(item);
  return PutExtended(entry, shortage, draft, extension.tag_bytes(),
                     extension.stale_ms());
}

// The user's value, without the extension.
inline uint64_t SizeOfValue(const Entry& entry) {
  const Item& item = entry.item();
  entry.session().Require(item.value_size() <=
                          entry.session().core().settings.size());
  return item.value_size() -
         (item.kind() == Kind::kPlain ? 0 : Extension(item).size());
}
inline absl::FixedArray<char, 1024> CopyOfValue(const Entry& entry) {
  absl::FixedArray<char, 1024> bytes(SizeOfValue(entry));
  const Item& item = entry.item();
  Session& session = entry.session();
  session.Require(session.core().items.CopyRange(
      item, item.value_size() - bytes.size(), bytes.size(), bytes.data()));
  return bytes;
}

inline slabcache_status RefuseTooLarge(Session& session) {
  session.Count(Counter::kTooLarge);
  return SLABCACHE_TOO_LARGE;
}

slabcache_status ExplainError(const Core& core, slabcache_status status,
                              uint64_t size);

// Gives a write's error its message, now that no lock is held.
inline slabcache_status Explain(const Core& core, slabcache_status status,
                                uint64_t size) {
  if (status == SLABCACHE_TOO_LARGE || status == SLABCACHE_NO_MEMORY)
      [[unlikely]] {
    return ExplainError(core, status, size);
  }
  return status;
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_PUT_H_
