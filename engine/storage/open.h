// Creating, joining and reopening a cache.
#ifndef SLABCACHE_ENGINE_STORAGE_OPEN_H_
#define SLABCACHE_ENGINE_STORAGE_OPEN_H_

#include <string>

#include "absl/status/statusor.h"
#include "engine/storage/handle.h"
#include "engine/time/clock.h"
#include "slabcache/options.h"

namespace slabcache::internal {

// Each handle lasts until its Close().
absl::StatusOr<Handle*> OpenPrivate(const Options& options,
                                    const ClockSource& clock);
absl::StatusOr<Handle*> OpenShared(const std::string& path,
                                   const Options& options,
                                   const ClockSource& clock);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_OPEN_H_
