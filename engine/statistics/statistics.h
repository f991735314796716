// The statistics as numbers. Nothing here takes a lock or writes to the cache,
// so the figures are exact if there is no writer, and otherwise close.
#ifndef SLABCACHE_ENGINE_STATISTICS_STATISTICS_H_
#define SLABCACHE_ENGINE_STATISTICS_STATISTICS_H_

#include <cstdint>
#include <vector>

#include "absl/container/btree_map.h"
#include "engine/layout/core.h"
#include "engine/metrics/prometheus.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

slabcache_statistics GeneralStatistics(const Core& core);

// One for each size class, smallest first.
std::vector<slabcache_class_statistics> ClassStatistics(const Core& core);

slabcache_settings CacheSettings(const Core& core);

// All that needs no scan. It holds a view of the cache's path.
metrics::Metrics CollectMetrics(const Core& core);

// The number of live items of each size, rounded up to 32 bytes. It scans every
// page, so that writes pay nothing for it.
absl::btree_map<uint64_t, uint64_t> CountItemSizes(const Core& core);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STATISTICS_STATISTICS_H_
