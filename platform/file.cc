#include "platform/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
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

// Returns the lock's type afterwards, or -1.
int ControlLock(int descriptor, int command, short type, ByteRange bytes) {
  struct flock lock = {};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  lock.l_start = static_cast<off_t>(bytes.first);
  lock.l_len = static_cast<off_t>(bytes.last - bytes.first + 1);
  const int result =
      RetryIfInterrupted([&] { return fcntl(descriptor, command, &lock); });
  return result == 0 ? lock.l_type : -1;
}

// Returns 0, or the error's number.
int Allocate([[maybe_unused]] int descriptor, [[maybe_unused]] uint64_t offset,
             [[maybe_unused]] uint64_t size) {
#if _POSIX_ADVISORY_INFO > 0
  // In slices, since a signal undoes the call that it interrupts.
  constexpr uint64_t kSlice = uint64_t{2} << 20;
  for (uint64_t done = 0; done < size;) {
    const uint64_t slice = std::min(kSlice, size - done);
    const int error =
        posix_fallocate(descriptor, static_cast<off_t>(offset + done),
                        static_cast<off_t>(slice));
    if (error == 0) {
      done += slice;
    } else if (error != EINTR) {
      return error;
    }
  }
  return 0;
#else
  return EOPNOTSUPP;
#endif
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
    id_ = {static_cast<uint64_t>(status.st_dev), status.st_ino};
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
  return Checked(File(open(path.c_str(), flags, S_IRUSR | S_IWUSR)),
                 mode == Mode::kCreate ? "create the file" : "open the file",
                 path);
}

File& File::operator=(File&& other) noexcept {
  Close();
  descriptor_ = std::exchange(other.descriptor_, -1);
  position_ = other.position_;
  id_ = other.id_;
  temporary_name_.swap(other.temporary_name_);
  return *this;
}

bool File::IsIntact() const {
  return is_open() && lseek(descriptor_, 0, SEEK_CUR) == position_;
}

void File::Close() {
  if (!temporary_name_.empty()) RemoveFile(temporary_name_);
  temporary_name_.clear();
  if (IsIntact()) close(descriptor_);
  descriptor_ = -1;
}

File File::Reopen(const std::string& path) const {
  File file;
  if (IsIntact()) file = File(OpenThroughDescriptor(O_RDWR | kOpenFlags));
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
#ifdef __APPLE__
  const timespec modified = status.st_mtimespec;
#else
  const timespec modified = status.st_mtim;
#endif
  return Facts{static_cast<uint64_t>(status.st_size),
               status.st_uid,
               status.st_gid,
               status.st_mode & 07777U,
               static_cast<uint64_t>(status.st_blocks) * kBytesPerBlock,
               status.st_nlink > 0,
               modified.tv_sec * 1'000'000'000 + modified.tv_nsec};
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
  errno = Allocate(descriptor_, offset, size);
  if (errno == 0) return absl::OkStatus();
  if (errno != EOPNOTSUPP) return ReserveError(size);
  // macOS cannot reserve. Nor can some file systems, which only glibc hides.
  const absl::StatusOr<Facts> facts = Examine();
  if (!facts.ok()) return facts.status();
  const uint64_t end = std::max(facts->size, offset + size);
  const uint64_t holes = end - std::min(end, facts->allocated);
  const absl::Status status = CheckFreeSpace(std::min(size, holes));
  return status.ok() && end > facts->size ? Resize(end) : status;
}

absl::Status File::CheckFreeSpace(uint64_t size) const {
  struct statvfs system;
  // A tmpfs with no limit reports no blocks at all.
  if (fstatvfs(descriptor_, &system) != 0 || system.f_blocks == 0 ||
      uint64_t{system.f_bfree} * system.f_frsize >= size) {
    return absl::OkStatus();
  }
  errno = ENOSPC;
  return ReserveError(size);
}

void File::DropFromPageCache() const {
#ifdef POSIX_FADV_DONTNEED
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
#endif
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
  if (!Link(name)) {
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
#ifdef F_FULLFSYNC
    fcntl(listing, F_FULLFSYNC);  // As in Sync().
#endif
    close(listing);
  }
  return absl::OkStatus();
}

}  // namespace slabcache::internal
