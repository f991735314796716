// The operations that make a new value from the old one: append, prepend and
// the counters. slabcache.h gives their rules; the arguments have been checked.
#ifndef SLABCACHE_ENGINE_OPERATIONS_MODIFY_H_
#define SLABCACHE_ENGINE_OPERATIONS_MODIFY_H_

#include <cstdint>
#include <string_view>

#include "engine/layout/core.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

enum class End { kFront, kBack };
enum class Direction { kUp, kDown };

// What a counter that is absent starts as.
struct CounterStart {
  uint64_t number;
  uint32_t flags;
  int64_t ttl_ms;
};

slabcache_status Concatenate(Core& core, std::string_view key,
                             std::string_view more, End end);
slabcache_status Adjust(Core& core, std::string_view key, uint64_t delta,
                        Direction direction, uint64_t* result,
                        const CounterStart* start = nullptr);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_MODIFY_H_
