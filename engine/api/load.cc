// The C functions that load a missing value.
#include <string_view>

#include "engine/api/call.h"
#include "engine/operations/lease.h"
#include "engine/operations/polling.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

namespace {

// Calls body(RunOnCache, LoadRequest) if the options are valid too.
template <typename Body, typename... Arguments>
slabcache_status CallToLoad(slabcache_t* cache, const void* key,
                            size_t key_size,
                            const slabcache_load_options* theirs, Body body,
                            Arguments... arguments) {
  auto run = [cache](absl::FunctionRef<slabcache_status(Core&)> operation) {
    return RunOnLatestView(cache, operation);
  };
  auto check = [&](const slabcache_load_options& options) {
    if (options.lease_ms <= 0)
      return RejectNumber("the lease's time limit", options.lease_ms,
                          "positive");
    if (options.stale_ms < 0)
      return RejectNumber("the stale period", options.stale_ms, "at least 0");
    const slabcache_status status = CheckTags(options.tags, options.tag_count);
    if (status != SLABCACHE_OK) return status;
    return body(run,
                LoadRequest{View(key, key_size),
                            options.lease_ms,
                            options.wait_ms,
                            options.stale_ms,
                            {options.tags, options.tag_count},
                            {options.allocator, options.allocator_context}});
  };
  return Checked([&] { return WithWholeStruct(theirs, check); }, arguments...,
                 Key{key, key_size},
                 Required{"the options pointer", theirs != nullptr});
}

}  // namespace

slabcache_status slabcache_load_begin(slabcache_t* cache, const void* key,
                                      size_t key_size, int64_t lease_ms,
                                      int64_t wait_ms, void** value,
                                      slabcache_item* item, uint64_t* lease) {
  const slabcache_load_options options = {sizeof options, lease_ms, wait_ms};
  if (lease != nullptr) *lease = 0;
  const slabcache_status status = slabcache_load_begin_with_options(
      cache, key, key_size, &options, value, item, lease);
  if (status == SLABCACHE_BUSY) *lease = 0;
  return status;
}

[[gnu::flatten]] slabcache_status slabcache_load_begin_with_options(
    slabcache_t* cache, const void* key, size_t key_size,
    const slabcache_load_options* options, void** value, slabcache_item* item,
    uint64_t* lease) {
  return CallToLoad(
      cache, key, key_size, options,
      [&](RunOnCache run, const LoadRequest& request) {
        return BeginLoad(run, request, value, item, *lease);
      },
      Output("the place for the value", value),
      Required{"the place for the lease", lease != nullptr});
}

int64_t slabcache_load_pause_us(int64_t waited_us, int64_t wait_ms) {
  return NextPause(waited_us, wait_ms);
}

slabcache_status slabcache_load_finish(slabcache_t* cache, const void* key,
                                       size_t key_size, const void* value,
                                       size_t size, uint32_t flags,
                                       int64_t ttl_ms, uint64_t lease) {
  return Call(
      cache,
      [&](Core& core) {
        return FinishLoad(core, {.key = View(key, key_size),
                                 .value = View(value, size),
                                 .flags = flags,
                                 .ttl_ms = ttl_ms,
                                 .token = lease});
      },
      Key{key, key_size}, Bytes("the value", value, size));
}

slabcache_status slabcache_load_abandon(slabcache_t* cache, const void* key,
                                        size_t key_size, uint64_t lease) {
  return Call(
      cache,
      [&](Core& core) { return AbandonLoad(core, View(key, key_size), lease); },
      Key{key, key_size});
}

[[gnu::flatten]] slabcache_status slabcache_get_or_load(
    slabcache_t* cache, const void* key, size_t key_size, int64_t limit_ms,
    slabcache_loader loader, void* context, void** value,
    slabcache_item* item) {
  const slabcache_load_options options = {sizeof options, limit_ms, limit_ms};
  return slabcache_get_or_load_with_options(cache, key, key_size, &options,
                                            loader, context, value, item);
}

[[gnu::flatten]] slabcache_status slabcache_get_or_load_with_options(
    slabcache_t* cache, const void* key, size_t key_size,
    const slabcache_load_options* options, slabcache_loader loader,
    void* context, void** value, slabcache_item* item) {
  return CallToLoad(
      cache, key, key_size, options,
      [&](RunOnCache run, const LoadRequest& request) {
        return GetOrLoad(run, request, loader, context, value, item);
      },
      Required{"the loader", loader != nullptr},
      Output("the place for the value", value));
}
