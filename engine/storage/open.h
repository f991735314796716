// Creating, joining and reopening a cache.
#ifndef SLABCACHE_ENGINE_STORAGE_OPEN_H_
#define SLABCACHE_ENGINE_STORAGE_OPEN_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/storage/connection.h"
#include "engine/time/clock.h"
#include "slabcache/options.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

struct Opened {
  std::unique_ptr<Connection> connection;  // The caller must close it.
  slabcache_origin origin = SLABCACHE_CREATED;
  uint32_t changes = 0;  // slabcache_change bits.
};

absl::StatusOr<Opened> OpenPrivate(const Options& options,
                                   const ClockSource& clock);
absl::StatusOr<Opened> OpenShared(const std::string& path,
                                  const Options& options,
                                  const ClockSource& clock);
// Creates no cache, and changes no setting.
absl::StatusOr<Opened> OpenAsItIs(const std::string& path,
                                  const Options& options,
                                  const ClockSource& clock);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_OPEN_H_
