#include "engine/operations/set.h"

#include <algorithm>

namespace slabcache::internal {

// Three passes, each of which starts the cache misses that the next one needs.
[[gnu::flatten]] slabcache_status SetMany(
    Core& core, std::span<slabcache_assignment> assignments, size_t& done) {
  constexpr size_t kBatch = 16;
  auto key_of = [](const slabcache_assignment& assignment) {
    return std::string_view(static_cast<const char*>(assignment.key),
                            assignment.key_size);
  };
  while (done < assignments.size()) {
    const auto batch =
        assignments.subspan(done, std::min(kBatch, assignments.size() - done));
    Probe probes[kBatch];
    for (size_t i = 0; i < batch.size(); ++i)
      probes[i] = PrefetchBucket(core, key_of(batch[i]));
    for (size_t i = 0; i < batch.size(); ++i) {
      // A batch of long ones would not fit the CPU's cache.
      PrefetchItem(
          core, probes[i],
          std::min(Item::kHeaderSize + batch[i].key_size + batch[i].size,
                   4 * kCacheLine));
    }
    for (size_t i = 0; i < batch.size(); ++i, ++done) {
      slabcache_assignment& next = batch[i];
      const std::string_view value(static_cast<const char*>(next.value),
                                   next.size);
      next.status =
          StoreValue(core, {key_of(next), value, next.flags, next.ttl_ms},
                     probes[i], TimeForWrite(core, next.ttl_ms));
      if (next.status == SLABCACHE_CLOSED) return SLABCACHE_CLOSED;
    }
  }
  return SLABCACHE_OK;
}

}  // namespace slabcache::internal
