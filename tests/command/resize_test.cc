#include <filesystem>
#include <string>

#include "doctest/doctest.h"
#include "slabcache/cache.h"
#include "tests/command/failure.h"
#include "tests/support/scratch.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {
namespace {

TEST_CASE("resize changes the limit of a cache that is in use") {
  const ScratchFolder folder;
  const std::string path = folder.Path("cache");
  Cache cache = *Cache::OpenFile(
      path, {.memory_limit = 2 * kMiB, .eviction = Eviction::kNone});
  REQUIRE(cache.Set("first", std::string(kMiB, 'x')));

  const Outcome grown = RunSlabcache({"resize", path, "-m", "8"});
  CHECK(grown.exit_code == 0);
  CHECK(grown.output == "limit: 2 MiB -> 8 MiB\nitems: 1 -> 1\n");
  CHECK(cache.Set("second", std::string(kMiB, 'x')));

  CheckFails(RunSlabcache({"resize", path, "-m", "2"}), "would not fit");
  CheckFails(RunSlabcache({"resize", path, "-m", "64g"}), "1 MiB to 32 GiB");
  CheckFails(RunSlabcache({"resize", path}), "-m is required", 2);
  CHECK(*cache.Stat("limit_maxbytes") == 8 * kMiB);
}

TEST_CASE("resize gives a closed cache pages that suit its limit") {
  const ScratchFolder folder("/dev/shm");
  const std::string path = folder.Path("cache");
  REQUIRE(Cache::OpenFile(path)->Set("key", "value"));
  CHECK(RunSlabcache({"resize", path, "-m", "2"}).output ==
        "limit: 64 MiB -> 2 MiB\nitems: 1 -> 1\n");
  CHECK(Cache::OpenFile(path)->GetSettings()->page_size == 8 * kKiB);
}

TEST_CASE("resize makes no cache of a mistyped path") {
  const ScratchFolder folder;
  CheckFails(RunSlabcache({"resize", folder.Path("typo"), "-m", "8"}),
             "No such file");
  CHECK(std::filesystem::is_empty(folder.Path("")));
}

}  // namespace
}  // namespace slabcache::testing
