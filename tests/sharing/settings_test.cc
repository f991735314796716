// Opening a file with other settings than it has.
#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

// Stores about that many bytes.
Contents Fill(Cache& cache, uint64_t bytes) {
  Contents contents;
  for (uint64_t i = 0, total = 0; total < bytes; ++i) {
    const std::string key = "key" + std::to_string(i);
    const size_t size = i % 300 == 0 ? 20'000 : 50 << i % 4;
    Must(cache.Set(key, contents[key] = MakeValue(key, 1, size)));
    total += size + 40;
  }
  return contents;
}

Options OptionsOf(const Cache& cache) {
  const slabcache_settings settings = *cache.GetSettings();
  return {settings.memory_limit,   settings.growth_factor,
          settings.min_chunk_size, settings.page_size,
          settings.max_value_size, FromCEviction(settings.eviction)};
}

const Options kFirst = {2 * kMiB,  1.5,        64,
                        16 * kKiB, 100 * kKiB, Eviction::kLru};
const Options kSecond = {4 * kMiB, 1.25,      48,
                         8 * kKiB, 10 * kKiB, Eviction::kSegmented};

TEST_CASE(
    "an opener that is alone applies any one option, and keeps the rest") {
  auto check = [](auto field, uint32_t change) {
    const CachePath file;
    ManualClock clock;
    std::optional<Cache> cache = file.Open(kFirst, &clock);
    Contents contents = Fill(*cache, kMiB);
    Must(cache->Set("timed", contents["timed"] = "value", {1h, 42}));
    const uint64_t token = cache->Get("timed")->cas;
    cache.reset();

    Options given;
    Options expected = kFirst;
    given.*field = expected.*field = kSecond.*field;
    CAPTURE(given.ToString());
    clock.Advance(10min);
    cache = file.Open(given, &clock);
    CHECK(cache->origin() == SLABCACHE_REOPENED);
    CHECK(cache->changes() == change);
    CHECK(OptionsOf(*cache).ToString() == expected.ToString());
    CHECK((ContentsOf(*cache) == contents));
    CHECK(cache->Get("timed")->ttl == 50min);
    CHECK(cache->Get("timed")->flags == 42);
    CHECK(cache->Get("timed")->cas == token);
    CHECK(cache->Check());
    CHECK(std::distance(fs::directory_iterator(file.folder()), {}) == 1);
  };
  check(&Options::memory_limit, SLABCACHE_GREW);
  check(&Options::growth_factor, SLABCACHE_RECONFIGURED);
  check(&Options::min_chunk_size, SLABCACHE_RECONFIGURED);
  check(&Options::page_size, SLABCACHE_RECONFIGURED);
  check(&Options::max_value_size, SLABCACHE_RECONFIGURED);
  check(&Options::eviction, SLABCACHE_RECONFIGURED);
}

TEST_CASE("beside other users, an open only raises the limit") {
  const CachePath file;
  {
    Cache old_worker = file.Open(kFirst);
    const Contents contents = Fill(old_worker, kMiB);
    const Cache new_worker = file.Open(kSecond);
    CHECK(new_worker.origin() == SLABCACHE_JOINED);
    CHECK(new_worker.changes() == (SLABCACHE_GREW | SLABCACHE_OPTIONS_UNMET));

    const Cache restarted = file.Open(kFirst);
    CHECK(restarted.changes() == SLABCACHE_OPTIONS_UNMET);
    Options expected = kFirst;
    expected.memory_limit = kSecond.memory_limit;
    CHECK(OptionsOf(old_worker).ToString() == expected.ToString());
    CHECK((ContentsOf(old_worker) == contents));
  }
  const Cache alone = file.Open(kSecond);
  CHECK(alone.changes() == SLABCACHE_RECONFIGURED);
  CHECK(OptionsOf(alone).ToString() == kSecond.ToString());
}

TEST_CASE("settings that were never chosen follow the new limit") {
  const CachePath file;
  file.Open({.memory_limit = kMiB, .growth_factor = 1.08});
  for (const uint64_t limit : {32 * kMiB, 2 * kMiB}) {
    CHECK(OptionsOf(file.Open({.memory_limit = limit})).ToString() ==
          OptionsOf(*Cache::Open({.memory_limit = limit})).ToString());
    CHECK(fs::file_size(file.path()) == limit);
  }
}

TEST_CASE(
    "a smaller cache keeps as many items as it holds, those in use first") {
  // The first changes in place, and the second needs a new file.
  for (const uint64_t start : {8 * kMiB, 32 * kMiB}) {
    CAPTURE(start);
    const CachePath file;
    auto count_hot = [](const Cache& cache) {
      int held = 0;
      for (int i = 1; i < 20'000; i += 20)
        held += cache.Get("key" + std::to_string(i)).ok();
      return held;
    };
    {
      Cache cache = file.Open({.memory_limit = start});
      Fill(cache, 7 * kMiB);
      REQUIRE(count_hot(cache) + count_hot(cache) == 2000);
    }
    const Cache cache = file.Open({.memory_limit = 2 * kMiB});
    CHECK((cache.changes() & ~SLABCACHE_RECONFIGURED) == SLABCACHE_SHRANK);
    CHECK(*cache.Stat("bytes") > 1.55 * kMiB);
    CHECK(count_hot(cache) == 1000);
    CHECK(cache.Check());
    CHECK(file.allocated() <= 2 * kMiB + 16 * kKiB);
  }
}

TEST_CASE("a -M cache whose items would not fit keeps its size") {
  const CachePath file;
  std::optional<Cache> cache =
      file.Open({4 * kMiB, 1.5, {}, {}, {}, Eviction::kNone});
  const Contents contents = Fill(*cache, 2 * kMiB);
  cache.reset();
  cache = file.Open({.memory_limit = kMiB, .growth_factor = 1.25});
  CHECK(cache->changes() == (SLABCACHE_RECONFIGURED | SLABCACHE_OPTIONS_UNMET));
  CHECK(cache->GetSettings()->memory_limit == 4 * kMiB);
  CHECK(cache->GetSettings()->growth_factor == 1.25);
  CHECK((ContentsOf(*cache) == contents));
}

TEST_CASE(
    "after a resize, a worker with no -m opens as before, and copies nothing") {
  const CachePath file;
  const Options options = {.max_value_size = 16 * kMiB};
  Must(file.Open(options).Resize(8 * kMiB));
  const Cache cache = file.Open(options);
  CHECK(cache.changes() == SLABCACHE_OPTIONS_UNMET);
  CHECK(cache.GetSettings()->page_size == 64 * kKiB);
  CHECK(cache.GetSettings()->max_value_size == 4 * kMiB);
}

TEST_CASE("a new file has the old one's permissions, and its link") {
  const CachePath file;
  const CachePath link;
  Must(file.Open({.memory_limit = kMiB, .allow_other_users = true})
           .Set("key", "value"));
  fs::create_symlink(file.path(), link.path());
  CHECK(link.Open({.growth_factor = 2, .allow_other_users = true}).Get("key"));
  CHECK(fs::is_symlink(link.path()));
  CHECK(fs::status(file.path()).permissions() == fs::perms{0660});
  CHECK(file.Open({.allow_other_users = true}).GetSettings()->growth_factor ==
        2);
}

TEST_CASE("any open gives back the space that a killed resize had reserved") {
  const CachePath file;
  const Cache cache = file.Open(Small());
  file.Patch(kMiB, std::string(kMiB, 'x'));
  REQUIRE(file.allocated() == 2 * kMiB);
  file.Open(Small());
  CHECK(file.allocated() == kMiB);
}

TEST_CASE("openers that race with new settings get one cache") {
  const CachePath file;
  Must(file.Open(kFirst).Set("count", "0"));
  InProcesses(4, [&](int worker) {
    for (int i = 0; i < 10; ++i) {
      Must(file.Open(worker % 2 == 0 ? kFirst : kSecond)
               .Increment("count")
               .status());
    }
  });
  CHECK(file.Open().Get("count")->value == "40");
}

}  // namespace
}  // namespace slabcache::testing
