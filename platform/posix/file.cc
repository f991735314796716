#include "platform/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include "absl/strings/str_cat.h"
#include "platform/path.h"
#include "platform/process.h"
#include "platform/system_error.h"

namespace slabcache::internal {
namespace {

constexpr char kTemporaryPrefix[] = ".slabcache-new-";
// A temporary file's maker locks this, far past any byte that a cache locks.
constexpr uint64_t kMakerByte = uint64_t{1} << 40;

void RemoveIfAbandoned(const std::string& path) {
  struct stat status;
  if (lstat(path.c_str(), &status) != 0 || status.st_uid != geteuid()) return;
  // One with a second name has been published. Opening and closing it could end
  // a lock that this process holds on that cache.
  if (status.st_nlink > 1) return RemoveFile(path);
  const absl::StatusOr<File> file =
      File::Open(path, File::Mode::kWriteUnlessLink);
  if (file.ok() && file->TryLock(kMakerByte, LockOwner::kDescription)) {
    RemoveFile(path);
  }
}

void RemoveAbandonedFiles(const std::string& folder) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().string().starts_with(kTemporaryPrefix)) {
      RemoveIfAbandoned(entry->path());
    }
  }
}

}  // namespace

absl::StatusOr<File> File::CreateUnnamed(const std::string& path) {
  const std::string folder = FolderOf(path);
  RemoveAbandonedFiles(folder);
  for (;;) {
    const std::string name =
        absl::StrCat(folder, "/", kTemporaryPrefix, RandomNumber());
    absl::StatusOr<File> file = Open(name, Mode::kCreate);
    if (!file.ok()) return file;
    file->temporary_name_ = name;
    if (!file->Lock(kMakerByte, LockOwner::kDescription)) {
      return SystemError("lock the file");
    }
    // Until it was locked, another process could take it for abandoned.
    if (file->IsAt(name)) return file;
  }
}

int File::OpenThroughDescriptor(int) const { return -1; }

bool File::Link(const std::string& path) const {
  return link(temporary_name_.c_str(), path.c_str()) == 0;
}

void File::Release(uint64_t offset, uint64_t size) const {
#ifdef POSIX_FADV_RANDOM
  // Mapping::OfFile() says what reading ahead would cost.
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_RANDOM);
#endif
  std::array<char, 8192> buffer;
  for (uint64_t done = 0; done < size; done += buffer.size()) {
    const absl::StatusOr<size_t> count =
        Read(offset + done, buffer.data(),
             std::min<uint64_t>(buffer.size(), size - done));
    if (count.value_or(0) == 0) return;
    // Writing to a hole would take space.
    const std::span bytes(buffer.data(), *count);
    if (std::ranges::all_of(bytes, [](char byte) { return byte == 0; }))
      continue;
    std::ranges::fill(bytes, 0);
    Write(offset + done, bytes.data(), bytes.size()).IgnoreError();
  }
}

void File::ReleaseUnwritten() const {}

bool File::IsInMemory() const { return false; }

absl::Status File::Sync() const {
#ifdef F_FULLFSYNC
  // On macOS, fsync() leaves the data in the drive's own cache.
  if (fcntl(descriptor_, F_FULLFSYNC) == 0) return absl::OkStatus();
#endif
  return fsync(descriptor_) == 0 ? absl::OkStatus()
                                 : SystemError("write the file to disk");
}

}  // namespace slabcache::internal
