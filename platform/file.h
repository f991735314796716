// A regular file, through a descriptor that the host program may close behind
// the library's back, as a daemon does. Errors name the cause, and leave the
// path to the caller.
#ifndef SLABCACHE_PLATFORM_FILE_H_
#define SLABCACHE_PLATFORM_FILE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "platform/path.h"

namespace slabcache::internal {

// The bytes from `first` to `last`, which need not lie within the file.
struct ByteRange {
  uint64_t first, last;
};

// Who owns an advisory lock. Either kind ends when its process dies, and each
// kind conflicts with the other.
enum class LockOwner {
  // The open file description. The lock lasts while any descriptor refers to
  // that description, in any process, and on most file systems any mapping.
  kDescription,
  // The process. The lock needs no description of its own, but ends when the
  // process closes any descriptor of the file.
  kProcess,
};

class File {
 public:
  enum class Mode {
    kRead,
    kWrite,
    kWriteUnlessLink,
    kCreate,  // AlreadyExists if the path is taken.
  };
  struct Facts {
    uint64_t size;
    uint32_t owner;
    uint32_t group;
    uint32_t permissions;
    uint64_t allocated;  // Bytes of the file system's space.
    bool has_name;
    int64_t modified_ns;
  };

  static absl::StatusOr<File> Open(const std::string& path, Mode mode);
  // A file with no name yet, in the folder of `path`. Under plain POSIX it has
  // a hidden one until it is closed, and a later call removes what a kill left.
  static absl::StatusOr<File> CreateUnnamed(const std::string& path);

  File() = default;
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File() { Close(); }

  int descriptor() const { return descriptor_; }
  bool is_open() const { return descriptor_ >= 0; }

  // ---- These use no heap. ----

  // Whether the descriptor still leads to what this object opened.
  bool IsIntact() const;
  // Closes the descriptor, unless its number now belongs to something else.
  void Close();
  // Forgets the descriptor, and leaves it open.
  void Leak() { descriptor_ = -1; }
  // A new description of the same file: through the descriptor, or failing that
  // through `path`. If neither leads there, it is not open and errno says why.
  File Reopen(const std::string& path) const;
  FileId id() const { return id_; }
  bool IsAt(const std::string& path) const { return IdOfFileAt(path) == id_; }

  // Locks are exclusive. These two are false, with errno set, on failure.
  bool TryLock(uint64_t byte, LockOwner owner) const;
  bool Lock(uint64_t byte, LockOwner owner) const;
  void Unlock(uint64_t byte, LockOwner owner) const;
  // Whether anyone but this description has locked any of the bytes. Empty,
  // with errno set, on failure.
  std::optional<bool> IsLocked(ByteRange bytes) const;

  // ---- Contents and space. ----

  absl::StatusOr<Facts> Examine() const;
  // Returns how many bytes there were.
  absl::StatusOr<size_t> Read(uint64_t offset, void* bytes, size_t size) const;
  // A kill cannot divide a write that stays within one page of memory.
  absl::Status Write(uint64_t offset, const void* bytes, size_t size) const;
  absl::Status Resize(uint64_t size) const;
  // Allocates the range now, so that no later store to it can raise SIGBUS.
  // Where the system cannot, this only checks that the space is there.
  absl::Status Reserve(uint64_t offset, uint64_t size) const;
  // Makes the range read as zeros, and on Linux gives its space back.
  void Release(uint64_t offset, uint64_t size) const;
  // Gives back all the space that was reserved and never written. Requires that
  // no other thread is using this object.
  void ReleaseUnwritten() const;
  // Fails unless the file system has that many more bytes to give.
  absl::Status CheckFreeSpace(uint64_t size) const;
  // Whether the file ends with the machine, as on tmpfs.
  bool IsInMemory() const;
  absl::Status Sync() const;
  // Frees the memory of what is on disk and not mapped.
  void DropFromPageCache() const;
  absl::Status SetPermissions(uint32_t permissions) const;
  absl::Status SetOwner(uint32_t owner, uint32_t group) const;
  // Gives an unnamed file the path, atomically and durably. Without `replace`,
  // a path that is taken gives AlreadyExists. One caller at a time may replace
  // a file.
  absl::Status Publish(const std::string& path, bool replace) const;

 private:
  // Takes over the result of open(2). If that fails, errno says why.
  explicit File(int descriptor);
  static absl::StatusOr<File> Checked(File file, const char* action,
                                      const std::string& path);
  // open(2) with no path. It gives -1 where the system cannot do that.
  int OpenThroughDescriptor(int flags) const;
  // Names a file from CreateUnnamed(). False, with errno set, on failure.
  bool Link(const std::string& path) const;

  int descriptor_ = -1;
  // All reads and writes give their own offsets. So the description's position
  // is free to hold an unlikely number, by which IsIntact() knows it.
  int64_t position_ = 0;
  FileId id_ = {};
  // The hidden name from CreateUnnamed(). On Linux it is always empty.
  std::string temporary_name_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_FILE_H_
