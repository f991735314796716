// One try at a write that needs no memory, before Mutate() takes any case.
#ifndef SLABCACHE_ENGINE_OPERATIONS_IN_PLACE_H_
#define SLABCACHE_ENGINE_OPERATIONS_IN_PLACE_H_

#include <cstddef>
#include <string_view>

#include "engine/layout/core.h"
#include "engine/operations/read.h"
#include "engine/write/attempt.h"
#include "engine/write/plain_entry.h"
#include "platform/inline.h"

namespace slabcache::internal {

// Returns decide(PlainEntry&), or kTryAgain if the case is not a usual one. An
// item that the write has changed, or that has refused an add, counts as used.
template <typename Decide>
SLABCACHE_INLINE Attempt TryInPlace(Core& core, std::string_view key,
                                    const Probe& probe, Time now,
                                    size_t value_size, Decide decide) {
  if (key.size() > kLongestShortKey) [[unlikely]] {
    return kTryAgain;
  }
  Attempt result;
  Policy::Use use;
  {
    PlainEntry entry(core, probe, now);
    if (!entry.Find(key, Item::kHeaderSize + key.size() + value_size))
        [[unlikely]] {
      return kTryAgain;
    }
    result = decide(entry);
    if (!entry.found()) return result;
    use = entry.use();
  }
  if (result == SLABCACHE_OK || result == SLABCACHE_NOT_STORED) [[likely]] {
    RecordUse(core, use);
  }
  return result;
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_IN_PLACE_H_
