// The operations that change items. slabcache.h gives their rules; the
// arguments have been checked.
#ifndef SLABCACHE_ENGINE_OPERATIONS_WRITE_H_
#define SLABCACHE_ENGINE_OPERATIONS_WRITE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "engine/layout/core.h"
#include "engine/operations/tags.h"
#include "engine/write/entry.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

enum class Condition {
  kAlways = SLABCACHE_ALWAYS,
  kAbsent = SLABCACHE_IF_ABSENT,
  kPresent = SLABCACHE_IF_PRESENT,
  kSameCas = SLABCACHE_IF_SAME_CAS,
  kLeaseHeld,
};

struct StoreRequest {
  std::string_view key;
  std::string_view value;
  uint32_t flags;
  int64_t ttl_ms;
  Condition condition = Condition::kAlways;
  uint64_t token = 0;  // The CAS token or the lease.
  // As in Draft.
  std::span<const std::string_view> more = {};
  uint64_t more_size = 0;
  const Tags* tags = nullptr;

  uint64_t size() const { return value.size() + more_size; }
};

enum class End { kFront, kBack };
enum class Direction { kUp, kDown };

// What a counter that is absent starts as.
struct CounterStart {
  uint64_t number;
  uint32_t flags;
  int64_t ttl_ms;
};

slabcache_status StoreValue(Core& core, const StoreRequest& request);
slabcache_status StoreTagged(Core& core, StoreRequest request, TagNames names);
// StoreValue() with Condition::kAlways, and quicker.
slabcache_status Set(Core& core, std::string_view key, std::string_view value,
                     uint32_t flags, int64_t ttl_ms);
// Carries on from `done`, which it advances.
slabcache_status SetMany(Core& core,
                         std::span<slabcache_assignment> assignments,
                         size_t& done);
slabcache_status Concatenate(Core& core, std::string_view key,
                             std::string_view more, End end);
slabcache_status Adjust(Core& core, std::string_view key, uint64_t delta,
                        Direction direction, uint64_t* result,
                        const CounterStart* start = nullptr);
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
