// A cache's file, as the operating system sees it: who may use it, its space,
// and two advisory locks that end with their holder's death.
//
// The door is held while a process opens or closes the cache. Presence is held,
// shared, by every open handle; a forked child inherits its parent's.
#ifndef SLABCACHE_ENGINE_STORAGE_CACHE_FILE_H_
#define SLABCACHE_ENGINE_STORAGE_CACHE_FILE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace slabcache::internal {

// Error messages name the cause, and leave the path to the caller.
class CacheFile {
 public:
  struct Access {
    bool create = false;
    bool allow_other_users = false;
  };

  // Opens the file for writing, and waits for its door.
  static absl::StatusOr<CacheFile> Enter(const std::string& path,
                                         Access access);
  static absl::StatusOr<CacheFile> OpenReadOnly(const std::string& path);
  // A file with no name yet, in the folder of `path`.
  static absl::StatusOr<CacheFile> CreateUnnamed(const std::string& path);

  CacheFile() = default;
  CacheFile(CacheFile&& other) noexcept { *this = std::move(other); }
  CacheFile& operator=(CacheFile&& other) noexcept;
  ~CacheFile();

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  bool was_created() const { return was_created_; }

  // Enter() on the same file, sharing no lock with this one or its forks.
  absl::StatusOr<CacheFile> EnterAgain() const;
  void LeaveDoor();
  absl::Status DeclarePresence() const;
  // Whether no other handle, in any process, has declared its presence.
  absl::StatusOr<bool> IsAlone() const;
  // IsAlone(), and in that same instant nobody is opening or closing it.
  absl::StatusOr<bool> IsIdle() const;

  absl::StatusOr<uint64_t> Size() const;
  // Returns how many bytes there were.
  absl::StatusOr<size_t> Read(uint64_t offset, void* bytes, size_t size) const;
  absl::Status WriteStart(const void* bytes, size_t size) const;
  absl::Status Resize(uint64_t size) const;
  // Allocates the range now, so that no later store to it can raise SIGBUS.
  absl::Status Reserve(uint64_t offset, uint64_t size) const;
  // If the file lives in memory, allocates one page in every `stride` bytes and
  // returns true.
  bool SeedMemory(uint64_t size, uint64_t stride) const;
  absl::Status Sync() const;
  // Lets its owner use it, and with `shared` its group.
  absl::Status Restrict(bool shared) const;
  // Gives an unnamed file the path, atomically and durably. Without `replace`,
  // a path that is taken gives kAlreadyExists.
  absl::Status Publish(const std::string& path, bool replace) const;

 private:
  static absl::StatusOr<CacheFile> Adopt(int descriptor);
  absl::Status EnterDoor();
  std::string ProcPath() const;

  int descriptor_ = -1;
  bool was_created_ = false;
  bool holds_door_ = false;
};

// The status for errno, after failing to do `action`.
absl::Status SystemError(std::string_view action);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_CACHE_FILE_H_
