#include "platform/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>

#include "platform/path.h"
#include "platform/system_error.h"

namespace slabcache::internal {
namespace {

std::array<char, 40> PathOfDescriptor(int descriptor) {
  constexpr char kFolder[] = "/proc/thread-self/fd/";
  std::array<char, 40> path = {};
  char* number = std::copy_n(kFolder, sizeof kFolder - 1, path.data());
  std::to_chars(number, &path.back(), descriptor);
  return path;
}

}  // namespace

absl::StatusOr<File> File::CreateUnnamed(const std::string& path) {
  const std::string folder = FolderOf(path);
  return Checked(File(open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC,
                           S_IRUSR | S_IWUSR)),
                 "create a file in its folder", folder);
}

int File::OpenThroughDescriptor(int flags) const {
  return open(PathOfDescriptor(descriptor_).data(), flags);
}

bool File::Link(const std::string& path) const {
  return linkat(AT_FDCWD, PathOfDescriptor(descriptor_).data(), AT_FDCWD,
                path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void File::Release(uint64_t offset, uint64_t size) const {
  // In slices, since on a disk each call holds up the file's page faults.
  const uint64_t slice = IsInMemory() ? size : uint64_t{1} << 20;
  for (uint64_t done = 0; done < size; done += slice) {
    RetryIfInterrupted([&] {
      return fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                       static_cast<off_t>(offset + done),
                       static_cast<off_t>(std::min(slice, size - done)));
    });
  }
}

void File::ReleaseUnwritten() const {
  const off_t end = lseek(descriptor_, 0, SEEK_END);
  for (off_t data = 0; data < end;) {
    const off_t hole = lseek(descriptor_, data, SEEK_HOLE);
    if (hole < 0) break;
    data = lseek(descriptor_, hole, SEEK_DATA);
    if (data < 0 && errno != ENXIO) break;
    if (data < 0) data = end;
    Release(hole, data - hole);
  }
  lseek(descriptor_, position_, SEEK_SET);
}

bool File::IsInMemory() const {
  // From <linux/magic.h>, which musl does not come with.
  constexpr int kTmpfs = 0x01021994;
  struct statfs system;
  return fstatfs(descriptor_, &system) == 0 && system.f_type == kTmpfs;
}

absl::Status File::Sync() const {
  return fdatasync(descriptor_) == 0 ? absl::OkStatus()
                                     : SystemError("write the file to disk");
}

}  // namespace slabcache::internal
