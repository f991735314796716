#include "tools/manage/snapshots.h"

#include <filesystem>
#include <system_error>
#include <utility>

namespace slabcache::tools::manage {

using inspection::Condition;
using inspection::Inspector;

std::optional<Inspector> InspectSnapshot(const std::string& path) {
  absl::StatusOr<Inspector> file = Inspector::Open(path);
  if (!file.ok() || file->condition() != Condition::kSnapshot)
    return std::nullopt;
  return *std::move(file);
}

absl::Status CheckDestination(const std::string& path, bool may_replace_cache) {
  if (path == "-") {
    return absl::InvalidArgumentError(
        "a snapshot goes to a file, not to standard output");
  }
  const std::filesystem::path folder =
      std::filesystem::path(path).parent_path();
  std::error_code error;
  if (!folder.empty() && !std::filesystem::exists(folder, error) && !error) {
    return absl::NotFoundError("there is no folder " + folder.string());
  }
  const absl::StatusOr<Inspector> file = Inspector::Open(path);
  if (!may_replace_cache && file.ok() &&
      file->condition() != Condition::kSnapshot &&
      file->condition() != Condition::kLive) {
    return absl::FailedPreconditionError(
        path + " has been used as a cache; pass --force to replace it");
  }
  return absl::OkStatus();
}

}  // namespace slabcache::tools::manage
