// The operations that change items. slabcache.h gives their rules; the
// arguments have been checked.
#ifndef SLABCACHE_ENGINE_OPERATIONS_WRITE_H_
#define SLABCACHE_ENGINE_OPERATIONS_WRITE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/layout/core.h"
#include "engine/write/entry.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

enum class Condition { kAlways, kAbsent, kPresent, kSameCas, kLeaseHeld };

struct StoreRequest {
  std::string_view key;
  std::string_view value;
  uint32_t flags;
  int64_t ttl_ms;
  Condition condition = Condition::kAlways;
  uint64_t token = 0;  // The CAS token or the lease.
};

enum class End { kFront, kBack };
enum class Direction { kUp, kDown };

slabcache_status StoreValue(Core& core, const StoreRequest& request);
// The same with Condition::kAlways, and quicker.
slabcache_status Set(Core& core, std::string_view key, std::string_view value,
                     uint32_t flags, int64_t ttl_ms);
slabcache_status Concatenate(Core& core, std::string_view key,
                             std::string_view more, End end);
slabcache_status Adjust(Core& core, std::string_view key, uint64_t delta,
                        Direction direction, uint64_t* result);
slabcache_status Touch(Core& core, std::string_view key, int64_t ttl_ms);
slabcache_status Delete(Core& core, std::string_view key,
                        std::optional<uint64_t> cas);
slabcache_status FlushAll(Core& core, int64_t delay_ms);

// The part of Touch() that runs under the bucket's lock.
slabcache_status TouchEntry(Entry& entry, int64_t ttl_ms);

// The coarse clock, unless its lag could matter: to a short TTL, or to which
// side of a waiting flush the write falls on.
inline Time TimeForWrite(const Core& core, int64_t ttl_ms) {
  constexpr int64_t kShortTtlMs = 5000;
  const bool precise = (ttl_ms > 0 && ttl_ms <= kShortTtlMs) ||
                       Load(core.header().flush_at) != kNever;
  return precise ? core.clock.Precise() : core.clock.Now();
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_WRITE_H_
