// Set, add, replace and compare-and-swap, in any case. slabcache.h gives their
// rules; the arguments have been checked.
#ifndef SLABCACHE_ENGINE_OPERATIONS_STORE_H_
#define SLABCACHE_ENGINE_OPERATIONS_STORE_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "engine/layout/core.h"
#include "engine/operations/tags.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

enum class Condition {
  kAlways = SLABCACHE_ALWAYS,
  kAbsent = SLABCACHE_IF_ABSENT,
  kPresent = SLABCACHE_IF_PRESENT,
  kSameCas = SLABCACHE_IF_SAME_CAS,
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
  bool keeps_ttl() const {
    return condition == Condition::kSameCas && ttl_ms == SLABCACHE_KEEP_TTL;
  }
  // With no deadline yet.
  Draft ToDraft() const {
    return {key, value, flags, kNever, Kind::kPlain, more, more_size};
  }
};

// It takes a copy, so that a caller which seldom needs it can keep its own
// request in registers.
slabcache_status StoreInAnyCase(Core& core, StoreRequest request, uint64_t hash,
                                Time now);
slabcache_status StoreTagged(Core& core, StoreRequest request, TagNames names);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_STORE_H_
