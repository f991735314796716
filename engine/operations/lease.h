// Get-or-load; slabcache.h gives the rules. The right to load a key is kept in
// the key's own item: a stale one, or else one that stands in for the value. So
// a store, a delete, a flush or an invalidation ends it, just as it would end
// any item.
//
// Several callers may be loading at once, if one was slow or failed. Their
// leases have one token, so that whichever finishes first is stored, and
// differ in their top byte, which numbers their turns. Other callers wait for
// the latest turn. The loaded value gets the tags of all who have shared the
// token, and the longest of their stale periods.
#ifndef SLABCACHE_ENGINE_OPERATIONS_LEASE_H_
#define SLABCACHE_ENGINE_OPERATIONS_LEASE_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "engine/layout/core.h"
#include "engine/operations/store.h"
#include "engine/operations/tags.h"
#include "engine/operations/value_buffer.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Runs an operation on the cache as it is by then. A load may take so long that
// the cache has grown or moved meanwhile.
using RunOnCache = absl::FunctionRef<slabcache_status(
    absl::FunctionRef<slabcache_status(Core&)>)>;

struct LoadRequest {
  std::string_view key;
  int64_t lease_ms;
  int64_t wait_ms;
  int64_t stale_ms = 0;
  TagNames tags = {};
  CallersAllocator allocator = {};
};

// As slabcache_load_begin_with_options().
slabcache_status BeginLoad(RunOnCache run, const LoadRequest& request,
                           void** value, slabcache_item* item, uint64_t& lease);

// The result's token is the lease. Any `names` must be the lease's tags.
slabcache_status FinishLoad(Core& core, const StoreRequest& result,
                            TagNames names = {});
slabcache_status AbandonLoad(Core& core, std::string_view key, uint64_t lease);

slabcache_status GetOrLoad(RunOnCache run, const LoadRequest& request,
                           slabcache_loader loader, void* context, void** value,
                           slabcache_item* item);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_LEASE_H_
