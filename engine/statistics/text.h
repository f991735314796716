// The statistics by name and as text: a layer over the numbers in statistics.h.
#ifndef SLABCACHE_ENGINE_STATISTICS_TEXT_H_
#define SLABCACHE_ENGINE_STATISTICS_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/layout/core.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Appends a line "NAME VALUE\n" for each statistic of the group.
slabcache_status WriteStatistics(const Core& core, std::string_view group,
                                 std::string& text);

// Looks up one general statistic.
slabcache_status GetStatistic(const Core& core, std::string_view name,
                              uint64_t& value);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STATISTICS_TEXT_H_
