#include "platform/path.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "platform/system_error.h"

namespace slabcache::internal {

absl::Status PathError(std::string_view action, const std::string& path) {
  const bool is_refusal = errno == EACCES;
  absl::Status error = SystemError(action);
  if (!is_refusal) return error;
  // The path itself, or else the deepest folder above it that can be seen.
  std::string nearest = path;
  struct stat status;
  while (stat(nearest.c_str(), &status) != 0) {
    if (nearest == FolderOf(nearest)) return error;
    nearest = FolderOf(nearest);
  }
  return absl::UnavailableError(absl::StrFormat(
      "%s; %s belongs to user %d and has mode %04o, and this process runs as "
      "user %d. Change its owner or mode, or run as its owner",
      error.message(), absl::Utf8SafeCHexEscape(nearest), status.st_uid,
      status.st_mode & 07777, geteuid()));
}

std::optional<FileId> IdOfFileAt(const std::string& path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId{static_cast<uint64_t>(status.st_dev), status.st_ino};
}

std::string FolderOf(const std::string& path) {
  const std::filesystem::path folder =
      std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

absl::Status MakeFoldersFor(const std::string& path, uint32_t permissions) {
  std::filesystem::path folder;
  for (const auto& name : std::filesystem::path(path).parent_path()) {
    folder /= name;
    if (mkdir(folder.c_str(), permissions) == 0) {
      // The umask may have taken some away. An inherited group is kept.
      std::error_code ignored;
      std::filesystem::permissions(folder, std::filesystem::perms{permissions},
                                   std::filesystem::perm_options::add, ignored);
    } else if (errno != EEXIST) {
      return PathError("create its folder", folder);
    }
  }
  return absl::OkStatus();
}

std::optional<uint32_t> OwnerOfLink(const std::string& path) {
  struct stat link;
  if (lstat(path.c_str(), &link) != 0 || !S_ISLNK(link.st_mode)) {
    return std::nullopt;
  }
  return link.st_uid;
}

std::string AbsolutePath(const std::string& path) {
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute.string();
}

std::string RealPath(const std::string& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  return error ? path : real.string();
}

void RemoveFile(const std::string& path) { unlink(path.c_str()); }

}  // namespace slabcache::internal
