// Opening a cache file for a subcommand.
#ifndef SLABCACHE_TOOLS_COMMON_CACHE_FILE_H_
#define SLABCACHE_TOOLS_COMMON_CACHE_FILE_H_

#include <string>

#include "absl/status/statusor.h"
#include "slabcache/cache.h"

namespace slabcache::tools {

// Keeps the file's own settings, and makes no cache of a mistyped path or of a
// snapshot.
absl::StatusOr<Cache> OpenExisting(const std::string& path,
                                   bool allow_other_users);

// Tells the user if the open has created or emptied the file.
void ReportOrigin(const Cache& cache, const std::string& path);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_CACHE_FILE_H_
