#include "tools/common/cache_file.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "engine/inspection/inspector.h"
#include "tools/common/command.h"
#include "tools/common/output.h"
#include "tools/common/units.h"

namespace slabcache::tools {

absl::StatusOr<Cache> OpenExisting(const std::string& path,
                                   bool allow_other_users) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) == 0 || error) {
    return absl::NotFoundError(path + ": " +
                               (error ? error.message() : "the file is empty"));
  }
  if (const auto file = inspection::Inspector::Open(path);
      file.ok() && file->condition() == inspection::Condition::kSnapshot) {
    return absl::FailedPreconditionError(
        path +
        " is a snapshot, and this would turn it into a cache; read it with "
        "dump or get, or open it with shell");
  }
  Result<Cache> cache =
      Cache::OpenFile(path, {.allow_other_users = allow_other_users});
  if (!cache) return ToStatus(cache.status());
  ReportOrigin(*cache, path);
  return *std::move(cache);
}

void ReportOrigin(const Cache& cache, const std::string& path) {
  if (cache.origin() == SLABCACHE_CREATED) {
    Warn("created " + path + ", a new cache of " +
         FormatBytes(cache.GetSettings()->memory_limit));
  } else if (cache.origin() == SLABCACHE_EMPTIED) {
    Warn("the cache was open when its machine stopped, so it has been emptied");
  }
}

}  // namespace slabcache::tools
