// What can be learnt or done through a path alone, with no file open.
#ifndef SLABCACHE_PLATFORM_PATH_H_
#define SLABCACHE_PLATFORM_PATH_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace slabcache::internal {

struct FileId {
  uint64_t device, inode;

  bool operator==(const FileId&) const = default;
};
// Empty if the path leads nowhere. It uses no heap.
std::optional<FileId> IdOfFileAt(const std::string& path);

// SystemError(), which for a refusal also says who owns what is in the way.
absl::Status PathError(std::string_view action, const std::string& path);

// The owner of the symbolic link at the path, if there is one.
std::optional<uint32_t> OwnerOfLink(const std::string& path);

std::string FolderOf(const std::string& path);
// The path from the root, so that it survives a change of folder.
std::string AbsolutePath(const std::string& path);

// The path with every symbolic link followed, or as it is if that fails.
std::string RealPath(const std::string& path);

// Makes the missing folders above the path, with exactly these permissions.
absl::Status MakeFoldersFor(const std::string& path, uint32_t permissions);
void RemoveFile(const std::string& path);

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_PATH_H_
