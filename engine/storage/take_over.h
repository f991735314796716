// Makes a cache that has no user ready for its first. Each order of steps lets
// a kill or a power loss at any point be recognised for what it is.
#ifndef SLABCACHE_ENGINE_STORAGE_TAKE_OVER_H_
#define SLABCACHE_ENGINE_STORAGE_TAKE_OVER_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/layout/core.h"
#include "engine/storage/image.h"
#include "engine/storage/stored_cache.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// For zeroed memory, or a file that holds only HeaderFor(plan).
absl::Status StartEmpty(Core& core, const Plan& plan, uint64_t boot);

// For a file that was closed, or whose last user died. A file that is refused
// as damaged is left as it was.
absl::StatusOr<slabcache_origin> Resume(Image& image, StoredCache stored,
                                        uint64_t boot);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_TAKE_OVER_H_
