#ifndef SLABCACHE_TOOLS_COMMON_SETTINGS_H_
#define SLABCACHE_TOOLS_COMMON_SETTINGS_H_

#include <cstdint>
#include <string_view>

#include "slabcache/cache.h"

namespace slabcache::tools {

// A number from an open cache's settings, such as "item_size_max". Throws if
// there is none of that name.
uint64_t ReadSetting(const Cache& cache, std::string_view name);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_SETTINGS_H_
