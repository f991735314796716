// What only the plain POSIX variant has to deal with.
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "doctest/doctest.h"
#include "platform/file.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"

namespace slabcache::testing {
namespace {

auto FilesBeside(const CachePath& path) {
  return std::distance(std::filesystem::directory_iterator(path.folder()), {});
}

TEST_CASE("a snapshot removes a dead writer's file, and not a living one's") {
  const CachePath target;
  Cache cache = Cache::Open(Small()).value();
  Event created;
  Child writer([&] {
    const auto file = internal::File::CreateUnnamed(target.path());
    Expect(file.ok(), "the file is made");
    created.Announce();
    Await([] { return false; }, "the kill");
  });
  created.Await("the writer's file");
  REQUIRE(cache.Snapshot(target.path()));
  CHECK(FilesBeside(target) == 2);
  writer.Kill();
  REQUIRE(cache.Snapshot(target.path()));
  CHECK(FilesBeside(target) == 1);
}

uint64_t BytesRead() {
  std::string name;
  uint64_t bytes = 0;
  std::ifstream("/proc/self/io") >> name >> bytes;
  REQUIRE(name == "rchar:");
  return bytes;
}

TEST_CASE("an open does not go through the space that a shrink left") {
  const CachePath file;
  REQUIRE(file.Open({.memory_limit = 64 * kMiB}).Resize(4 * kMiB));
  REQUIRE(file.allocated() > 32 * kMiB);
  const uint64_t before = BytesRead();
  const Cache alone = file.Open();
  const Cache joined = file.Open();
  CHECK(BytesRead() - before < 8 * kMiB);
}

}  // namespace
}  // namespace slabcache::testing
