// The C functions that report statistics.
#include "engine/statistics/statistics.h"

#include "engine/api/call.h"
#include "engine/layout/tally.h"
#include "engine/operations/heap.h"
#include "engine/options/size_prefixed.h"
#include "engine/statistics/text.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

namespace {

// Hands the caller what write(core, lines) has written.
template <typename Write>
slabcache_status CallForText(slabcache_t* cache, char** text, Write write) {
  auto run = [&] {
    std::string lines;
    const slabcache_status status =
        RunWithoutLookup(cache, [&](const Core& core) {
          lines.clear();
          return write(core, lines);
        });
    if (status == SLABCACHE_OK) *text = CopyToHeap(lines).release();
    return status;
  };
  return Checked(run, Required{"the cache", cache != nullptr},
                 Output("the place for the text", text));
}

}  // namespace

slabcache_status slabcache_get_statistics(slabcache_t* cache,
                                          slabcache_statistics* statistics) {
  return CallWithoutLookup(
      cache,
      [&](const Core& core) {
        return ToStatus(CopyToCaller(GeneralStatistics(core), statistics));
      },
      Required{"the place for the statistics", statistics != nullptr});
}

slabcache_status slabcache_get_class_statistics(
    slabcache_t* cache, uint32_t slab_class,
    slabcache_class_statistics* statistics) {
  return CallWithoutLookup(
      cache,
      [&](const Core& core) {
        const auto classes = ClassStatistics(core);
        if (slab_class == 0 || slab_class > classes.size()) {
          return RejectNumber("the size class", slab_class,
                              absl::StrCat("1 to ", classes.size()).c_str());
        }
        return ToStatus(CopyToCaller(classes[slab_class - 1], statistics));
      },
      Required{"the place for the statistics", statistics != nullptr});
}

slabcache_status slabcache_get_settings(slabcache_t* cache,
                                        slabcache_settings* settings) {
  return CallWithoutLookup(
      cache,
      [&](const Core& core) {
        return ToStatus(CopyToCaller(CacheSettings(core), settings));
      },
      Required{"the place for the settings", settings != nullptr});
}

slabcache_status slabcache_stats(slabcache_t* cache, const char* group,
                                 char** text) {
  return CallForText(
      cache, text, [group](const Core& core, std::string& lines) {
        return WriteStatistics(core, group != nullptr ? group : "", lines);
      });
}

slabcache_status slabcache_prometheus(slabcache_t* cache, char** text) {
  return CallForText(cache, text, [](const Core& core, std::string& lines) {
    lines = PrometheusText(CollectMetrics(core));
    return SLABCACHE_OK;
  });
}

slabcache_status slabcache_stat(slabcache_t* cache, const char* name,
                                uint64_t* value) {
  return CallWithoutLookup(
      cache, [&](const Core& core) { return GetStatistic(core, name, *value); },
      Required{"the name", name != nullptr},
      Output("the place for the value", value));
}

slabcache_status slabcache_stats_reset(slabcache_t* cache) {
  return CallWithoutLookup(cache, [](Core& core) {
    ResetTally(core);
    return SLABCACHE_OK;
  });
}
