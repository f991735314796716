// Get-or-load. A lease is an item of its own kind under the key, so it expires,
// is flushed, and is displaced by a store or a delete just as any item is.
// slabcache.h gives the rules.
#ifndef SLABCACHE_ENGINE_OPERATIONS_LEASE_H_
#define SLABCACHE_ENGINE_OPERATIONS_LEASE_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "engine/layout/core.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Returns microseconds, as slabcache_load_pause_us() does.
int64_t PauseForLease(int64_t waited_us, int64_t wait_ms);

slabcache_status BeginLoad(Core& core, std::string_view key, int64_t lease_ms,
                           int64_t wait_ms, void** value, slabcache_item* item,
                           uint64_t* lease);

slabcache_status AbandonLoad(Core& core, std::string_view key, uint64_t lease);

// Runs an operation on the cache as it is by then. A loader may take so long
// that the cache has grown or moved meanwhile.
using RunOnCache = absl::FunctionRef<slabcache_status(
    absl::FunctionRef<slabcache_status(Core&)>)>;

slabcache_status GetOrLoad(RunOnCache run, std::string_view key,
                           int64_t limit_ms, slabcache_loader loader,
                           void* context, void** value, slabcache_item* item);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_LEASE_H_
