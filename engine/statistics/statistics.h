// The statistics as callers see them, under memcached's names where it has one.
#ifndef SLABCACHE_ENGINE_STATISTICS_STATISTICS_H_
#define SLABCACHE_ENGINE_STATISTICS_STATISTICS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/layout/core.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Appends a line "NAME VALUE\n" for each statistic of the group.
slabcache_status WriteStatistics(Core& core, std::string_view group,
                                 std::string& text);

slabcache_status GetStatistic(Core& core, std::string_view name,
                              uint64_t& value);

slabcache_status ResetStatistics(Core& core);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STATISTICS_STATISTICS_H_
