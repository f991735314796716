#include "engine/storage/cache_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/status_macros.h"

namespace slabcache::internal {
namespace {

// The bytes whose locks are the door and presence.
constexpr off_t kDoor = 0;
constexpr off_t kPresence = 1;

constexpr mode_t kOwnerOnly = S_IRUSR | S_IWUSR;
constexpr mode_t kWithGroup = kOwnerOnly | S_IRGRP | S_IWGRP;

// O_NONBLOCK keeps a FIFO at the path from hanging the open.
constexpr int kOpenFlags = O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

// Open file description locks, unlike the classic ones, belong to a handle and
// not to the whole process.
int LockBytes(int descriptor, int command, flock& lock) {
  lock.l_whence = SEEK_SET;
  lock.l_len = std::max<off_t>(lock.l_len, 1);
  return static_cast<int>(
      TEMP_FAILURE_RETRY(fcntl(descriptor, command, &lock)));
}

absl::StatusOr<bool> AreUnlocked(int descriptor, off_t first, off_t last) {
  flock lock = {.l_type = F_WRLCK, .l_start = first, .l_len = last - first + 1};
  if (LockBytes(descriptor, F_OFD_GETLK, lock) != 0) {
    return SystemError("test the file's locks");
  }
  return lock.l_type == F_UNLCK;
}

absl::Status Unsafe(std::string_view reason) {
  return absl::PermissionDeniedError(absl::StrCat(
      reason,
      ", so its contents cannot be trusted; pass --allow-other-users "
      "to share it on purpose"));
}

absl::Status CheckOwner(const struct stat& status) {
  if (status.st_uid != geteuid()) {
    return Unsafe(
        absl::StrCat("it belongs to another user (", status.st_uid, ")"));
  }
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return Unsafe(absl::StrFormat("other users can write to it (mode %04o)",
                                  status.st_mode & ALLPERMS));
  }
  return absl::OkStatus();
}

// A link that someone else planted could point at any file of ours.
absl::StatusOr<int> FollowFlag(const std::string& path,
                               bool allow_other_users) {
  struct stat link;
  if (lstat(path.c_str(), &link) != 0 || !S_ISLNK(link.st_mode)) {
    return O_NOFOLLOW;
  }
  if (allow_other_users || link.st_uid == geteuid() || link.st_uid == 0)
    return 0;
  return Unsafe("it is a symbolic link that belongs to another user");
}

std::string FolderOf(const std::string& path) {
  const std::filesystem::path folder =
      std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

}  // namespace

absl::Status SystemError(std::string_view action) {
  const int error = errno;
  const absl::Status status =
      absl::ErrnoToStatus(error, absl::StrCat("cannot ", action));
  return error == ENOENT ? status : absl::UnavailableError(status.message());
}

absl::StatusOr<CacheFile> CacheFile::Enter(const std::string& path,
                                           Access access) {
  // It goes round again only if the file was removed or replaced meanwhile.
  for (;;) {
    SLABCACHE_ASSIGN_OR_RETURN(const int follow,
                               FollowFlag(path, access.allow_other_users));
    int descriptor = open(path.c_str(), O_RDWR | kOpenFlags | follow);
    const bool create =
        descriptor < 0 && errno == ENOENT && access.create && follow != 0;
    if (create) {
      descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | kOpenFlags,
                        kOwnerOnly);
      if (descriptor < 0 && errno == EEXIST) continue;
      if (descriptor < 0) return SystemError("create the file");
    }
    SLABCACHE_ASSIGN_OR_RETURN(CacheFile file, Adopt(descriptor));
    file.was_created_ = create;

    // Checked before the door, which a stranger could hold for ever.
    struct stat status;
    if (fstat(descriptor, &status) != 0) return SystemError("examine the file");
    if (!access.allow_other_users)
      SLABCACHE_RETURN_IF_ERROR(CheckOwner(status));
    SLABCACHE_RETURN_IF_ERROR(file.EnterDoor());
    struct stat named;
    if (stat(path.c_str(), &named) == 0 && named.st_dev == status.st_dev &&
        named.st_ino == status.st_ino) {
      return file;
    }
  }
}

absl::StatusOr<CacheFile> CacheFile::OpenReadOnly(const std::string& path) {
  return Adopt(open(path.c_str(), O_RDONLY | kOpenFlags));
}

absl::StatusOr<CacheFile> CacheFile::CreateUnnamed(const std::string& path) {
  const int descriptor =
      open(FolderOf(path).c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, kOwnerOnly);
  if (descriptor < 0) return SystemError("create a file in its folder");
  return Adopt(descriptor);
}

absl::StatusOr<CacheFile> CacheFile::Adopt(int descriptor) {
  if (descriptor < 0) return SystemError("open the file");
  CacheFile file;
  file.descriptor_ = descriptor;
  struct stat status;
  if (fstat(descriptor, &status) != 0) return SystemError("examine the file");
  if (!S_ISREG(status.st_mode)) {
    return absl::DataLossError(
        "not a slabcache file: it is not a regular file");
  }
  return file;
}

CacheFile& CacheFile::operator=(CacheFile&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(was_created_, other.was_created_);
  std::swap(holds_door_, other.holds_door_);
  return *this;
}

CacheFile::~CacheFile() {
  // Closing would not release it if another thread has forked meanwhile.
  if (holds_door_) LeaveDoor();
  if (is_open()) close(descriptor_);
}

absl::StatusOr<CacheFile> CacheFile::EnterAgain() const {
  SLABCACHE_ASSIGN_OR_RETURN(
      CacheFile file, Adopt(open(ProcPath().c_str(), O_RDWR | kOpenFlags)));
  SLABCACHE_RETURN_IF_ERROR(file.EnterDoor());
  return file;
}

absl::Status CacheFile::EnterDoor() {
  flock lock = {.l_type = F_WRLCK, .l_start = kDoor};
  holds_door_ = LockBytes(descriptor_, F_OFD_SETLKW, lock) == 0;
  return holds_door_ ? absl::OkStatus() : SystemError("lock the file");
}

void CacheFile::LeaveDoor() {
  flock lock = {.l_type = F_UNLCK, .l_start = kDoor};
  LockBytes(descriptor_, F_OFD_SETLK, lock);
  holds_door_ = false;
}

absl::Status CacheFile::DeclarePresence() const {
  flock lock = {.l_type = F_RDLCK, .l_start = kPresence};
  return LockBytes(descriptor_, F_OFD_SETLK, lock) == 0
             ? absl::OkStatus()
             : SystemError("lock the file");
}

absl::StatusOr<bool> CacheFile::IsAlone() const {
  return AreUnlocked(descriptor_, kPresence, kPresence);
}

absl::StatusOr<bool> CacheFile::IsIdle() const {
  return AreUnlocked(descriptor_, kDoor, kPresence);
}

absl::StatusOr<uint64_t> CacheFile::Size() const {
  struct stat status;
  if (fstat(descriptor_, &status) != 0) return SystemError("examine the file");
  return status.st_size;
}

absl::StatusOr<size_t> CacheFile::Read(uint64_t offset, void* bytes,
                                       size_t size) const {
  const ssize_t count = TEMP_FAILURE_RETRY(
      pread(descriptor_, bytes, size, static_cast<off_t>(offset)));
  if (count < 0) return SystemError("read the file");
  return count;
}

absl::Status CacheFile::WriteStart(const void* bytes, size_t size) const {
  const ssize_t count = TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes, size, 0));
  if (count == static_cast<ssize_t>(size)) return absl::OkStatus();
  if (count >= 0) errno = ENOSPC;
  return SystemError("write to the file");
}

absl::Status CacheFile::Resize(uint64_t size) const {
  // Past this limit, the kernel would end the process with SIGXFSZ.
  rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    errno = EFBIG;
  } else if (TEMP_FAILURE_RETRY(
                 ftruncate(descriptor_, static_cast<off_t>(size))) == 0) {
    return absl::OkStatus();
  }
  return SystemError(absl::StrCat("make the file ", size, " bytes long (-m)"));
}

absl::Status CacheFile::Reserve(uint64_t offset, uint64_t size) const {
  struct stat status;
  if (fstat(descriptor_, &status) == 0 &&
      status.st_blocks * S_BLKSIZE >= status.st_size) {
    return absl::OkStatus();
  }
  // In slices, since a signal undoes the call that it interrupts.
  constexpr uint64_t kSlice = uint64_t{2} << 20;
  for (uint64_t done = 0; done < size;) {
    const uint64_t slice = std::min(kSlice, size - done);
    errno = posix_fallocate(descriptor_, static_cast<off_t>(offset + done),
                            static_cast<off_t>(slice));
    if (errno == 0) {
      done += slice;
    } else if (errno != EINTR) {
      return SystemError(
          absl::StrCat("reserve ", offset + size, " bytes for the cache (-m)"));
    }
  }
  return absl::OkStatus();
}

bool CacheFile::SeedMemory(uint64_t size, uint64_t stride) const {
  struct statfs system;
  if (fstatfs(descriptor_, &system) != 0 || system.f_type != TMPFS_MAGIC ||
      uint64_t{system.f_bavail} * system.f_bsize < size) {
    return false;
  }
  for (uint64_t offset = 0; offset < size; offset += stride) {
    if (!Reserve(offset, 1).ok()) return false;
  }
  return true;
}

absl::Status CacheFile::Sync() const {
  return fdatasync(descriptor_) == 0 ? absl::OkStatus()
                                     : SystemError("write the file to disk");
}

absl::Status CacheFile::Restrict(bool shared) const {
  // Only the owner can, and a file of someone else's was accepted as it is.
  if (fchmod(descriptor_, shared ? kWithGroup : kOwnerOnly) == 0 || shared) {
    return absl::OkStatus();
  }
  return SystemError("set the file's permissions");
}

absl::Status CacheFile::Publish(const std::string& path, bool replace) const {
  struct stat identity;
  if (fstat(descriptor_, &identity) != 0)
    return SystemError("examine the file");
  // A link cannot replace a file, so then the file gets a passing name first.
  const std::string folder = FolderOf(path);
  const std::string name =
      replace ? absl::StrCat(folder, "/.slabcache-", identity.st_ino) : path;
  if (linkat(AT_FDCWD, ProcPath().c_str(), AT_FDCWD, name.c_str(),
             AT_SYMLINK_FOLLOW) != 0) {
    return errno == EEXIST && !replace
               ? absl::AlreadyExistsError("another file has taken the path")
               : SystemError("name the file");
  }
  if (replace && std::rename(name.c_str(), path.c_str()) != 0) {
    absl::Status status = SystemError("name the file");
    unlink(name.c_str());
    return status;
  }
  const int listing = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (listing >= 0) {
    fsync(listing);
    close(listing);
  }
  return absl::OkStatus();
}

std::string CacheFile::ProcPath() const {
  return absl::StrCat("/proc/thread-self/fd/", descriptor_);
}

}  // namespace slabcache::internal
