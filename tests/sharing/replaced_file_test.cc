// A cache file that is removed or replaced while it is in use.
#include <atomic>
#include <filesystem>
#include <string>
#include <thread>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

TEST_CASE("users of a removed file carry on, and then move to the next cache") {
  const CachePath file;
  ManualClock clock;
  Cache reader = file.Open(Small(), &clock);
  Cache writer = file.Open(Small(), &clock);
  Must(writer.Set("row", "old"));
  fs::remove(file.path());
  clock.Advance(1s);
  CHECK(reader.Get("row")->value == "old");
  CHECK(reader.changes() == 0);
  CHECK_FALSE(fs::exists(file.path()));

  Cache newcomer =
      file.Open({.memory_limit = 2 * kMiB, .eviction = Eviction::kLru}, &clock);
  Must(newcomer.Set("row", "new"));
  clock.Advance(100ms);
  // The very first call after that is served by the new cache.
  CHECK(reader.Get("row")->value == "new");
  CHECK(writer.Delete("row"));
  CHECK(newcomer.Get("row").status() == SLABCACHE_NOT_FOUND);
  CHECK(reader.changes() == SLABCACHE_MOVED);
  CHECK(*writer.Stat("limit_maxbytes") == 2 * kMiB);
}

TEST_CASE("a resize and a listing go to the cache that has taken the path") {
  const CachePath file;
  ManualClock clock;
  Cache resizer = file.Open(Small(), &clock);
  const Cache lister = file.Open(Small(), &clock);
  for (int i = 0; i < 1000; ++i)
    Must(resizer.Set("old" + std::to_string(i), ""));
  fs::remove(file.path());
  Cache newcomer = file.Open(Small(), &clock);
  for (int i = 0; i < 1000; ++i)
    Must(newcomer.Set("new" + std::to_string(i), ""));

  int old_keys = 0;
  int new_keys = 0;
  Must(lister.ForEachKey("", [&](const KeyInfo& info) {
    if (info.key.starts_with("new"))
      ++new_keys;
    else if (++old_keys == 500)
      clock.Advance(1s);
  }));
  CHECK(new_keys == 1000);
  Must(resizer.Resize(2 * kMiB));
  CHECK(*newcomer.Stat("limit_maxbytes") == 2 * kMiB);
}

TEST_CASE("they move to a snapshot that is renamed to the path") {
  const CachePath file;
  ManualClock clock;
  Cache cache = file.Open(Small(), &clock);
  Must(cache.Set("row", "saved"));
  Must(cache.Snapshot(file.folder() + "saved"));
  Must(cache.Set("row", "later"));
  fs::rename(file.folder() + "saved", file.path());
  clock.Advance(1s);
  CHECK(cache.Get("row")->value == "saved");
}

TEST_CASE(
    "they stay where they are while the path has nothing that they may use") {
  const CachePath file;
  ManualClock clock;
  Cache cache = file.Open(Small(Eviction::kNone), &clock);
  Must(cache.Set("login", "kept"));
  fs::remove(file.path());
  SUBCASE("an empty file") { file.Write(""); }
  SUBCASE("some other file") { file.Write("a shopping list\n"); }
  SUBCASE("a cache that evicts") { file.Open(Small(), &clock); }
  SUBCASE("a cache that others can write") {
    file.Open({.eviction = Eviction::kNone, .allow_other_users = true}, &clock);
  }
  const std::string before = file.Read();
  clock.Advance(1s);
  CHECK(cache.Get("login")->value == "kept");
  CHECK((file.Read() == before));
}

TEST_CASE("no call fails while the threads of a process move") {
  const CachePath file;
  Cache cache = file.Open(Small());
  std::atomic<bool> is_done = false;
  InThreads(3, [&](int thread) {
    for (int round = 0; thread == 0 && round < 3; ++round) {
      fs::remove(file.path());
      const Cache next = file.Open(Small());
      Await([&] { return next.Get("busy").ok(); }, "the threads move");
    }
    if (thread == 0) is_done = true;
    while (!is_done) {
      Must(cache.Set("busy", "value", {.ttl = 2s}));
      Expect(!cache.Get("busy").status().is_error(), "a get works");
      Must(cache.GetStatistics().status());
    }
  });
  CHECK(cache.Check());
  CHECK(*cache.Stat("recoveries") == 0);
}

}  // namespace
}  // namespace slabcache::testing
