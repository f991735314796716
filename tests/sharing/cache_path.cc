#include "tests/sharing/cache_path.h"

#include <sys/stat.h>

#include <fstream>

#include "tests/sharing/child.h"

namespace slabcache::testing {

uint64_t CachePath::allocated() const {
  struct stat status = {};
  stat(path_.c_str(), &status);
  return status.st_blocks * S_BLKSIZE;
}

void CachePath::Patch(uint64_t offset, std::string_view bytes) const {
  std::fstream file(path_, std::ios::in | std::ios::out | std::ios::binary);
  file.seekp(static_cast<std::streamoff>(offset)) << bytes << std::flush;
  Expect(file.good(), "the file can be patched");
}

void Must(const Status& status) {
  if (!status) throw std::runtime_error(std::string(status.message()));
}

Contents ContentsOf(const Cache& cache) {
  Contents contents;
  Must(cache.ForEachKey("", [&](const KeyInfo& info) {
    Expect(contents.emplace(info.key, cache.Get(info.key).value().value).second,
           "a key is listed once");
  }));
  return contents;
}

}  // namespace slabcache::testing
