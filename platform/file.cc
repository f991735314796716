#include "platform/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "platform/path.h"
#include "platform/process.h"
#include "platform/system_error.h"

namespace slabcache::internal {
namespace {

// O_NONBLOCK keeps a FIFO at the path from hanging the open.
constexpr int kOpenFlags = O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
constexpr uint64_t kBytesPerBlock = 512;
constexpr mode_t kOwnerOnly = S_IRUSR | S_IWUSR;

template <typename Call>
auto RetryIfInterrupted(Call call) {
  for (;;) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

std::array<char, 40> PathOfDescriptor(int descriptor) {
  constexpr char kFolder[] = "/proc/thread-self/fd/";
  std::array<char, 40> path = {};
  char* number = std::copy_n(kFolder, sizeof kFolder - 1, path.data());
  std::to_chars(number, &path.back(), descriptor);
  return path;
}

// Returns the lock's type afterwards, or -1.
int ControlLock(int descriptor, int command, short type, ByteRange bytes) {
  flock lock = {};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  lock.l_start = static_cast<off_t>(bytes.first);
  lock.l_len = static_cast<off_t>(bytes.last - bytes.first + 1);
  const int result =
      RetryIfInterrupted([&] { return fcntl(descriptor, command, &lock); });
  return result == 0 ? lock.l_type : -1;
}

absl::Status ReserveError(uint64_t size) {
  return SystemError(
      absl::StrCat("reserve ", size, " bytes for the cache (-m)"));
}

int SetLockCommand(LockOwner owner) {
  return owner == LockOwner::kDescription ? F_OFD_SETLK : F_SETLK;
}

}  // namespace

File::File(int descriptor) {
  // If the host has closed its standard streams, what it prints must not land
  // in the file.
  if (descriptor >= 0 && descriptor <= STDERR_FILENO) {
    const int low = std::exchange(
        descriptor, fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    close(low);
  }
  if (descriptor < 0) return;
  struct stat status = {};
  // From 1 to 2 GiB, to which any file system can seek.
  position_ = static_cast<int64_t>(RandomNumber() >> 34 | 1 << 30);
  if (fstat(descriptor, &status) == 0 && !S_ISREG(status.st_mode)) {
    errno = ESPIPE;
  } else if (lseek(descriptor, position_, SEEK_SET) == position_) {
    descriptor_ = descriptor;
    id_ = {status.st_dev, status.st_ino};
    return;
  }
  close(descriptor);
}

absl::StatusOr<File> File::Checked(File file, const char* action,
                                   const std::string& path) {
  if (file.is_open()) return file;
  if (errno == EEXIST) return absl::AlreadyExistsError("the path is taken");
  if (errno != ESPIPE) return PathError(action, path);
  return absl::DataLossError("not a slabcache file: it is not a regular file");
}

absl::StatusOr<File> File::Open(const std::string& path, Mode mode) {
  int flags = kOpenFlags | (mode == Mode::kRead ? O_RDONLY : O_RDWR);
  if (mode == Mode::kWriteUnlessLink) flags |= O_NOFOLLOW;
  if (mode == Mode::kCreate) flags |= O_CREAT | O_EXCL;
  return Checked(File(open(path.c_str(), flags, kOwnerOnly)),
                 mode == Mode::kCreate ? "create the file" : "open the file",
                 path);
}

absl::StatusOr<File> File::CreateUnnamed(const std::string& path) {
  const std::string folder = FolderOf(path);
  return Checked(
      File(open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, kOwnerOnly)),
      "create a file in its folder", folder);
}

File& File::operator=(File&& other) noexcept {
  Close();
  descriptor_ = std::exchange(other.descriptor_, -1);
  position_ = other.position_;
  id_ = other.id_;
  return *this;
}

bool File::IsIntact() const {
  return is_open() && lseek(descriptor_, 0, SEEK_CUR) == position_;
}

void File::Close() {
  if (IsIntact()) close(descriptor_);
  descriptor_ = -1;
}

File File::Reopen(const std::string& path) const {
  File file;
  if (IsIntact()) {
    file =
        File(open(PathOfDescriptor(descriptor_).data(), O_RDWR | kOpenFlags));
  }
  errno = file.is_open() ? 0 : ENOENT;
  if (!file.is_open() && IsAt(path)) {
    file = File(open(path.c_str(), O_RDWR | kOpenFlags));
  }
  return file.id_ == id_ ? std::move(file) : File();
}

bool File::TryLock(uint64_t byte, LockOwner owner) const {
  return ControlLock(descriptor_, SetLockCommand(owner), F_WRLCK,
                     {byte, byte}) >= 0;
}

bool File::Lock(uint64_t byte, LockOwner owner) const {
  const int command =
      owner == LockOwner::kDescription ? F_OFD_SETLKW : F_SETLKW;
  return ControlLock(descriptor_, command, F_WRLCK, {byte, byte}) >= 0;
}

void File::Unlock(uint64_t byte, LockOwner owner) const {
  ControlLock(descriptor_, SetLockCommand(owner), F_UNLCK, {byte, byte});
}

std::optional<bool> File::IsLocked(ByteRange bytes) const {
  const int type = ControlLock(descriptor_, F_OFD_GETLK, F_WRLCK, bytes);
  return type < 0 ? std::nullopt : std::optional(type != F_UNLCK);
}

absl::StatusOr<File::Facts> File::Examine() const {
  struct stat status;
  if (fstat(descriptor_, &status) != 0) return SystemError("examine the file");
  return Facts{static_cast<uint64_t>(status.st_size),
               status.st_uid,
               status.st_gid,
               status.st_mode & 07777,
               static_cast<uint64_t>(status.st_blocks) * kBytesPerBlock,
               status.st_nlink > 0,
               status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

absl::StatusOr<size_t> File::Read(uint64_t offset, void* bytes,
                                  size_t size) const {
  const ssize_t count = RetryIfInterrupted([&] {
    return pread(descriptor_, bytes, size, static_cast<off_t>(offset));
  });
  if (count < 0) return SystemError("read the file");
  return count;
}

absl::Status File::Write(uint64_t offset, const void* bytes,
                         size_t size) const {
  const ssize_t count = RetryIfInterrupted([&] {
    return pwrite(descriptor_, bytes, size, static_cast<off_t>(offset));
  });
  if (count == static_cast<ssize_t>(size)) return absl::OkStatus();
  if (count >= 0) errno = ENOSPC;
  return SystemError("write to the file");
}

absl::Status File::Resize(uint64_t size) const {
  // Past this limit, the kernel would end the process with SIGXFSZ.
  rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    errno = EFBIG;
  } else if (RetryIfInterrupted([&] {
               return ftruncate(descriptor_, static_cast<off_t>(size));
             }) == 0) {
    return absl::OkStatus();
  }
  return SystemError(absl::StrCat("make the file ", size, " bytes long (-m)"));
}

absl::Status File::Reserve(uint64_t offset, uint64_t size) const {
  // In slices, since a signal undoes the call that it interrupts.
  constexpr uint64_t kSlice = uint64_t{2} << 20;
  for (uint64_t done = 0; done < size;) {
    const uint64_t slice = std::min(kSlice, size - done);
    errno = posix_fallocate(descriptor_, static_cast<off_t>(offset + done),
                            static_cast<off_t>(slice));
    if (errno == 0) {
      done += slice;
    } else if (errno != EINTR) {
      return ReserveError(size);
    }
  }
  return absl::OkStatus();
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

absl::Status File::CheckFreeSpace(uint64_t size) const {
  struct statfs system;
  // A tmpfs with no limit reports no blocks at all.
  if (fstatfs(descriptor_, &system) != 0 || system.f_blocks == 0 ||
      uint64_t{system.f_bfree} * system.f_bsize >= size) {
    return absl::OkStatus();
  }
  errno = ENOSPC;
  return ReserveError(size);
}

bool File::IsInMemory() const {
  struct statfs system;
  return fstatfs(descriptor_, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

absl::Status File::Sync() const {
  return fdatasync(descriptor_) == 0 ? absl::OkStatus()
                                     : SystemError("write the file to disk");
}

void File::DropFromPageCache() const {
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

absl::Status File::SetPermissions(uint32_t permissions) const {
  return fchmod(descriptor_, permissions) == 0
             ? absl::OkStatus()
             : SystemError("set the file's permissions");
}

absl::Status File::SetOwner(uint32_t owner, uint32_t group) const {
  return fchown(descriptor_, owner, group) == 0
             ? absl::OkStatus()
             : SystemError("set the file's owner");
}

absl::Status File::Publish(const std::string& path, bool replace) const {
  // A link cannot replace a file, so then the file gets a temporary name first.
  // That name is the same each time, so what a kill leaves there is removed.
  const std::string folder = FolderOf(path);
  std::string name = path;
  if (replace) {
    name = absl::StrCat(folder, "/.slabcache-",
                        IdOfFileAt(path).value_or(id_).inode);
    RemoveFile(name);
  }
  if (linkat(AT_FDCWD, PathOfDescriptor(descriptor_).data(), AT_FDCWD,
             name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    return errno == EEXIST && !replace
               ? absl::AlreadyExistsError("another file has taken the path")
               : SystemError("name the file");
  }
  if (replace && std::rename(name.c_str(), path.c_str()) != 0) {
    absl::Status status = SystemError("name the file");
    RemoveFile(name);
    return status;
  }
  const int listing = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (listing >= 0) {
    fsync(listing);
    close(listing);
  }
  return absl::OkStatus();
}

}  // namespace slabcache::internal
