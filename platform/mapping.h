#ifndef SLABCACHE_PLATFORM_MAPPING_H_
#define SLABCACHE_PLATFORM_MAPPING_H_

#include <cstddef>
#include <memory>
#include <set>

#include "absl/status/statusor.h"
#include "platform/file.h"

namespace slabcache::internal {

inline constexpr size_t kHugePage = size_t{2} << 20;

struct Unmap {
  size_t size;
  void operator()(void* start) const;
};

// Keeps an open file description, and so its locks, alive after its descriptor
// is closed. It is a mapping that nothing reads and that no child inherits
// unless it is told to. Under plain POSIX, exists() is always false.
class Pin {
 public:
  Pin() = default;
  explicit Pin(const File& file);

  bool exists() const { return mapping_ != nullptr; }
  void SetInherited(bool inherited);
  // For a child that did not inherit it, where the address may have another
  // use.
  void Forget() { static_cast<void>(mapping_.release()); }

 private:
  std::unique_ptr<void, Unmap> mapping_;
};

// Waits until a range of a mapped file, and the file's size, are on disk.
// False, with errno set, on failure. It does nothing to private memory.
bool SyncRange(void* start, size_t size);

// Zeroes a range of private memory, and gives its pages back to the system.
void DiscardMemory(char* start, size_t size);

// Starts to read a range of a mapped file from disk. Without this, each page is
// read by itself when it is first touched.
void Preload(const char* start, size_t size);

// The one range of memory that holds a cache. A margin of untouched address
// space follows it, so that an access of up to a chunk's length, from any
// offset inside, cannot fault. Checking the offset is then enough.
class Mapping {
 public:
  static constexpr size_t kMargin = size_t{128} << 10;

  static absl::StatusOr<Mapping> Private(size_t size);
  static absl::StatusOr<Mapping> OfFile(const File& file, size_t size,
                                        bool writable);
  Mapping() = default;

  char* base() const { return base_; }

  // For a mapping that goes on past its file's end, where a read would fault.
  // Puts a margin in place of the file, from that end on.
  absl::Status PutMarginAt(size_t file_size);

  // A longer mapping of the same file, which needs no descriptor. It fails
  // under plain POSIX, and under emulators that lack the call.
  absl::StatusOr<Mapping> Lengthened(size_t size) const;
  // Moves a shorter, private mapping's contents to the start of this one, and
  // leaves zeros in their place. The start moves first.
  void TakeContentsOf(Mapping& other);

  // Says whether a range of private memory should get huge pages from now on.
  // What is already touched stays as it is.
  void PreferHugePages(size_t offset, size_t size, bool prefer);
  // Makes a range of a memory-backed file huge now, for every process that maps
  // it. Each huge page's range must have at least one page allocated.
  void MakeHugePages(size_t offset, size_t size) const;
  // Lets the kernel read and write a file in large blocks.
  void AllowReadAhead() const;
  // Puts private zeros in the memory's place. A thread that is still reading or
  // writing there then neither faults nor reaches the file.
  void Detach();

 private:
  std::unique_ptr<void, Unmap> reservation_;
  char* base_ = nullptr;
  size_t size_ = 0;
  size_t size_before_margin_ = 0;
  // Where the kernel may have divided private memory into separate mappings.
  std::set<size_t> boundaries_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_MAPPING_H_
