// An open turns a snapshot into a working cache, so these look without one.
#ifndef SLABCACHE_TOOLS_MANAGE_SNAPSHOTS_H_
#define SLABCACHE_TOOLS_MANAGE_SNAPSHOTS_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "engine/inspection/inspector.h"

namespace slabcache::tools::manage {

// Empty if the file is anything else.
std::optional<inspection::Inspector> InspectSnapshot(const std::string& path);

// Refuses a destination that is likely a slip. The library would create its
// folders, and replace any cache there that is not open.
absl::Status CheckDestination(const std::string& path, bool may_replace_cache);

}  // namespace slabcache::tools::manage

#endif  // SLABCACHE_TOOLS_MANAGE_SNAPSHOTS_H_
