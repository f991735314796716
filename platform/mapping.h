#ifndef SLABCACHE_PLATFORM_MAPPING_H_
#define SLABCACHE_PLATFORM_MAPPING_H_

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"

namespace slabcache::internal {

inline constexpr size_t kHugePage = size_t{2} << 20;

// The one range of memory that holds a cache. A margin of untouched address
// space follows it, so that an access of up to a chunk's length, from any
// offset inside, cannot fault. Checking the offset is then enough.
class Mapping {
 public:
  static absl::StatusOr<Mapping> Private(size_t size);
  static absl::StatusOr<Mapping> OfFile(int descriptor, size_t size,
                                        bool writable);
  Mapping() = default;

  char* base() const { return base_; }

  // Asks for huge pages from now on. What is already touched stays small, which
  // keeps an empty cache's footprint small too.
  void PreferHugePages() const;
  // Makes a memory-backed file's pages huge now, for every process that maps
  // it. Each huge page's range must have at least one page allocated.
  void MakeHugePages() const;

 private:
  struct Unmap {
    size_t size;
    void operator()(void* start) const;
  };

  std::unique_ptr<void, Unmap> reservation_;
  char* base_ = nullptr;
  size_t size_ = 0;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_MAPPING_H_
