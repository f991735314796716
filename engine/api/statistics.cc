// The C functions that report statistics.
#include "engine/statistics/statistics.h"

#include "engine/api/call.h"
#include "engine/operations/heap.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

slabcache_status slabcache_stats(slabcache_t* cache, const char* group,
                                 char** text) {
  return Call(
      cache,
      [&](Core& core) {
        std::string lines;
        const slabcache_status status =
            WriteStatistics(core, group != nullptr ? group : "", lines);
        if (status == SLABCACHE_OK) *text = CopyToHeap(lines).release();
        return status;
      },
      Output("the place for the text", text));
}

slabcache_status slabcache_stat(slabcache_t* cache, const char* name,
                                uint64_t* value) {
  return Call(
      cache, [&](Core& core) { return GetStatistic(core, name, *value); },
      Required{"the name", name != nullptr},
      Output("the place for the value", value));
}

slabcache_status slabcache_stats_reset(slabcache_t* cache) {
  return Call(cache, ResetStatistics);
}
