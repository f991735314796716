// A place for a cache file, and ways to look at a cache from outside.
#ifndef SLABCACHE_TESTS_SHARING_CACHE_PATH_H_
#define SLABCACHE_TESTS_SHARING_CACHE_PATH_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "slabcache/cache.h"
#include "tests/support/scratch.h"

namespace slabcache::testing {

inline constexpr Eviction kModes[] = {Eviction::kSegmented, Eviction::kLru,
                                      Eviction::kNone};

inline Options Small(Eviction mode = Eviction::kSegmented) {
  return {.memory_limit = kMiB, .eviction = mode};
}

// A path where there is no file yet, in a folder of its own. The folder is
// usually in memory, since opening and closing a cache wait for the disk.
class CachePath {
 public:
  enum Place { kInMemory, kOnDisk };

  explicit CachePath(Place place = kInMemory)
      : folder_(place == kInMemory ? "/dev/shm"
                                   : std::filesystem::temp_directory_path()) {}

  const std::string& path() const { return path_; }
  std::string folder() const { return folder_.Path(""); }

  Result<Cache> TryOpen(const Options& options = {},
                        Clock* clock = nullptr) const {
    return Cache::OpenFile(path_, options, clock);
  }
  Cache Open(const Options& options = {}, Clock* clock = nullptr) const {
    return TryOpen(options, clock).value();
  }

  // The space that the file takes.
  uint64_t allocated() const;
  std::string Read() const { return folder_.Read(kName); }
  void Write(std::string_view bytes) const { folder_.Write(kName, bytes); }
  // Unlike Write(), it is safe on a file that is mapped.
  void Patch(uint64_t offset, std::string_view bytes) const;

 private:
  static constexpr char kName[] = "cache";

  ScratchFolder folder_;
  std::string path_ = folder_.Path(kName);
};

// Throws the message of a status that is not SLABCACHE_OK.
void Must(const Status& status);

inline bool Says(const Status& status, std::string_view words) {
  return status.message().find(words) != std::string_view::npos;
}

// Every key's value.
using Contents = std::map<std::string, std::string>;
Contents ContentsOf(const Cache& cache);

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_SHARING_CACHE_PATH_H_
