// The structural validator.
#ifndef SLABCACHE_ENGINE_RECOVERY_CHECK_H_
#define SLABCACHE_ENGINE_RECOVERY_CHECK_H_

#include "absl/status/status.h"
#include "engine/layout/core.h"

namespace slabcache::internal {

// Verifies the stored format and all the runtime state against it, and names
// the first fault. Writes nothing. Requires that there is no writer.
absl::Status FindFault(const Core& core);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_RECOVERY_CHECK_H_
