// Writes a cache's items to a new file in the stored format alone. The file's
// first open builds its index.
#ifndef SLABCACHE_ENGINE_STORAGE_SNAPSHOT_H_
#define SLABCACHE_ENGINE_STORAGE_SNAPSHOT_H_

#include <string>

#include "absl/status/status.h"
#include "engine/layout/core.h"

namespace slabcache::internal {

absl::Status WriteSnapshot(Core& core, const std::string& path);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_SNAPSHOT_H_
