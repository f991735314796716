// The C functions that open a cache.
#include "engine/api/call.h"
#include "engine/api/handles.h"
#include "engine/options/parser.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

namespace {

slabcache_status Open(const char* path, const char* text,
                      const ClockSource& clock, slabcache_t** cache) {
  const absl::StatusOr<slabcache::Options> options =
      ParseOptions(text != nullptr ? text : "");
  if (!options.ok()) return ToStatus(options.status());
  return OpenHandle(path, *options, clock, cache);
}

}  // namespace

slabcache_status slabcache_open(const char* path, const char* options,
                                slabcache_t** cache) {
  return Checked([&] { return Open(path, options, {}, cache); },
                 Output("the place for the cache", cache));
}

slabcache_status slabcache_open_with_clock(const char* path,
                                           const char* options,
                                           slabcache_clock clock, void* context,
                                           slabcache_t** cache) {
  return Checked([&] { return Open(path, options, {clock, context}, cache); },
                 Output("the place for the cache", cache),
                 Required{"the clock", clock != nullptr});
}
