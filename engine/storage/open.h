// The life of a cache: creating, joining, reopening and closing it.
#ifndef SLABCACHE_ENGINE_STORAGE_OPEN_H_
#define SLABCACHE_ENGINE_STORAGE_OPEN_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/storage/image.h"
#include "engine/time/clock.h"
#include "slabcache/options.h"

namespace slabcache::internal {

absl::StatusOr<std::unique_ptr<Image>> OpenPrivate(const Options& options,
                                                   const ClockSource& clock);

absl::StatusOr<std::unique_ptr<Image>> OpenShared(const std::string& path,
                                                  const Options& options,
                                                  const ClockSource& clock);

// The last handle on a file marks it closed. If that fails, the file stays as a
// crash would leave it, and the next open recovers it.
absl::Status Close(std::unique_ptr<Image> image);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_OPEN_H_
