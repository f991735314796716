#ifndef SLABCACHE_ENGINE_API_HANDLES_H_
#define SLABCACHE_ENGINE_API_HANDLES_H_

#include "absl/status/status.h"
#include "engine/time/clock.h"
#include "slabcache/options.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// ToStatus(), with the path at the start of the message.
slabcache_status AboutFile(const char* path, const absl::Status& status);

// Opens the file at `path`, or with a null one private memory.
slabcache_status OpenHandle(const char* path, const Options& options,
                            const ClockSource& clock, slabcache_t** cache);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_API_HANDLES_H_
