// This program defines posix_fallocate() and fstatvfs(), and so stands in for a
// system that cannot reserve space, and that has only so much of it.
#include <fcntl.h>
#include <sys/statvfs.h>

#include <cerrno>
#include <cstdint>
#include <string>

#include "absl/strings/match.h"
#include "doctest/doctest.h"
#include "platform/file.h"
#include "slabcache/cache.h"
#include "tests/support/scratch.h"

namespace {
uint64_t free_bytes = 0;
}  // namespace

int posix_fallocate(int, off_t, off_t) { return EOPNOTSUPP; }

// The linter wants the name that glibc gives the parameter.
int fstatvfs(int, struct statvfs* buf) noexcept(noexcept(statvfs("", buf))) {
  *buf = {};
  buf->f_frsize = 1;
  buf->f_blocks = slabcache::kGiB;
  buf->f_bfree = free_bytes;
  return 0;
}

namespace slabcache::testing {
namespace {

TEST_CASE("a cache opens where space cannot be reserved") {
  const ScratchFolder folder("/dev/shm");
  free_bytes = kGiB;
  Result<Cache> cache =
      Cache::OpenFile(folder.Path("cache"), {.memory_limit = 4 * kMiB});
  REQUIRE(cache);
  CHECK(cache->Set("key", "value"));
}

TEST_CASE("only the space that a file lacks must be free") {
  const ScratchFolder folder("/dev/shm");
  const auto file =
      internal::File::Open(folder.Write("file", std::string(3 * kMiB, 'x')),
                           internal::File::Mode::kWrite);
  REQUIRE(file.ok());
  free_bytes = kMiB / 2;
  CHECK(
      absl::StartsWith(file->Reserve(0, 4 * kMiB).message(), "cannot reserve"));
  free_bytes = kMiB;
  CHECK(file->Reserve(0, 4 * kMiB).ok());
  CHECK(file->Examine()->size == 4 * kMiB);
}

}  // namespace
}  // namespace slabcache::testing
