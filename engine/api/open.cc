// The C functions that open a cache.
#include "engine/api/call.h"
#include "engine/api/handles.h"
#include "engine/options/c_options.h"
#include "engine/options/parser.h"
#include "engine/options/size_prefixed.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

namespace {

slabcache_status OpenWithText(const char* path, const char* text,
                              const ClockSource& clock, slabcache_t** cache) {
  const absl::StatusOr<slabcache::Options> options =
      ParseOptions(text != nullptr ? text : "");
  if (!options.ok()) return ToStatus(options.status());
  return OpenHandle(path, *options, clock, cache);
}

slabcache_status OpenWithStruct(const char* path,
                                const slabcache_options* theirs,
                                slabcache_t** cache) {
  const absl::StatusOr<slabcache_options> given =
      theirs != nullptr ? CopyFromCaller(theirs) : slabcache_options{};
  if (!given.ok()) return ToStatus(given.status());
  const absl::StatusOr<slabcache::Options> options = FromCOptions(*given);
  if (!options.ok()) return ToStatus(options.status());
  return OpenHandle(path, *options, {given->clock, given->clock_context},
                    cache);
}

}  // namespace

slabcache_status slabcache_open(const char* path, const char* options,
                                slabcache_t** cache) {
  return Checked([&] { return OpenWithText(path, options, {}, cache); },
                 Output("the place for the cache", cache));
}

slabcache_status slabcache_open_with_clock(const char* path,
                                           const char* options,
                                           slabcache_clock clock, void* context,
                                           slabcache_t** cache) {
  return Checked(
      [&] { return OpenWithText(path, options, {clock, context}, cache); },
      Output("the place for the cache", cache),
      Required{"the clock", clock != nullptr});
}

slabcache_status slabcache_open_with_options(const char* path,
                                             const slabcache_options* options,
                                             slabcache_t** cache) {
  return Checked([&] { return OpenWithStruct(path, options, cache); },
                 Output("the place for the cache", cache));
}
