#include <atomic>
#include <filesystem>
#include <string>
#include <thread>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

TEST_CASE("a snapshot keeps values, flags, TTLs, tokens and a pending flush") {
  for (const Eviction mode : kModes) {
    for (const bool shared : {false, true}) {
      CAPTURE(mode);
      CAPTURE(shared);
      const CachePath file;
      const CachePath snapshot;
      ManualClock clock;
      Cache cache = shared ? file.Open(Small(mode), &clock)
                           : Cache::Open(Small(mode), &clock).value();
      Must(cache.Set("flushed", "gone"));
      Must(cache.FlushAll());
      Must(cache.Set("expired", "gone", {.ttl = 1s}));
      Must(cache.Set("timed", "value", {.ttl = 60s, .flags = 42}));
      Must(cache.Set("chained", MakeValue("chained", 1, 100'000)));
      Must(cache.BeginLoad("loading", 1h).status());
      Must(cache.FlushAll(1h));
      clock.Advance(10s);
      REQUIRE(cache.Snapshot(snapshot.path()));
      CHECK(fs::status(snapshot.path()).permissions() == fs::perms{0600});

      clock.Advance(10s);
      Cache copy = snapshot.Open(Small(mode), &clock);
      CHECK(copy.origin() == SLABCACHE_REOPENED);
      CHECK(copy.Check());
      CHECK(ContentsOf(copy).size() == 2);
      CHECK(ContentsOf(copy) == ContentsOf(cache));
      CHECK(copy.Get("timed")->ttl == 40s);
      CHECK(copy.Get("timed")->flags == 42);
      CHECK(copy.Get("timed")->cas == cache.Get("timed")->cas);
      CHECK(copy.BeginLoad("loading", 1s));

      Must(cache.Set("later", "in the original"));
      Must(copy.Set("later", "in the copy"));
      CHECK(copy.Get("later")->cas > cache.Get("later")->cas);
      clock.Advance(1h);
      CHECK(ContentsOf(copy).empty());
    }
  }
}

TEST_CASE("a snapshot of a full cache has every item") {
  for (const Eviction mode : kModes) {
    for (const size_t spread : {1, 300, 20'000}) {
      CAPTURE(mode);
      CAPTURE(spread);
      Cache cache = Cache::Open(Small(mode)).value();
      for (size_t i = 0; i < 3 * kMiB / (spread + 100); ++i) {
        cache.Set(std::to_string(i), std::string(i * 7919 % spread, 'x'));
      }
      CHECK(*cache.Stat("evictions") + *cache.Stat("store_no_memory") > 0);
      const CachePath snapshot;
      REQUIRE(cache.Snapshot(snapshot.path()));
      const Cache copy = snapshot.Open();
      CHECK(copy.Check());
      CHECK(ContentsOf(copy) == ContentsOf(cache));
    }
  }
}

// Rewrites a fixed set of keys in order, so that after `writes` of them each
// key's version is known. With `crowd`, other keys keep the cache full.
void Churn(Cache& cache, std::atomic<uint64_t>& writes, uint64_t keys,
           bool crowd, const std::stop_token& stop) {
  for (uint64_t i = 0; !stop.stop_requested(); writes = ++i) {
    const std::string key = std::to_string(i % keys);
    // With -M, only a value that does not grow is sure to be stored.
    const size_t size = crowd ? 100 + i % keys : 16 + i * 7919 % 1000;
    Must(cache.Set(key, MakeValue(key, i, size)));
    if (!crowd || i < keys) continue;
    const std::string other = "other" + std::to_string(i % 5000);
    cache.Set(other, MakeValue(other, i, 50 << (i / 3000 % 6)));
    cache.Delete("other" + std::to_string(i * 31 % 20'000));
  }
}

TEST_CASE("each key of a snapshot under writes is as it was at some moment") {
  constexpr uint64_t kKeys = 200;
  for (const Eviction mode : kModes) {
    for (const bool crowd : {false, true}) {
      CAPTURE(mode);
      CAPTURE(crowd);
      const CachePath file;
      const CachePath snapshot;
      Cache cache = file.Open(Small(mode));
      std::atomic<uint64_t> writes = 0;
      const std::jthread writer([&](const std::stop_token& stop) {
        Churn(cache, writes, kKeys, crowd, stop);
      });
      for (uint64_t round = 1; round <= 5; ++round) {
        Await([&] { return writes > round * 2000; }, "the writer goes on");
        const uint64_t before = writes;
        REQUIRE(cache.Snapshot(snapshot.path()));
        const uint64_t after = writes;

        const Cache copy = snapshot.Open();
        CHECK(copy.Check());
        uint64_t found = 0;
        for (const auto& [key, value] : ContentsOf(copy)) {
          const std::optional<uint64_t> version = VersionOf(key, value);
          Expect(version && *version <= after, "a value that was written");
          if (key.starts_with("other")) continue;
          Expect(*version + kKeys >= before, "no value that was overwritten");
          ++found;
        }
        if (!crowd || mode == Eviction::kNone) CHECK(found == kKeys);
      }
    }
  }
}

TEST_CASE("a snapshot replaces a closed cache, and no other file") {
  const CachePath target;
  Cache cache = Cache::Open(Small()).value();
  target.Write("a shopping list\n");
  CHECK(cache.Snapshot(target.path()) == SLABCACHE_BAD_FILE);
  CHECK(target.Read() == "a shopping list\n");

  fs::remove(target.path());
  {
    Cache in_use = target.Open(Small());
    Must(in_use.Set("key", "in use"));
    CHECK(cache.Snapshot(target.path()) == SLABCACHE_CONFLICT);
    CHECK(in_use.Snapshot(target.path()) == SLABCACHE_CONFLICT);
    CHECK(target.Open().Get("key")->value == "in use");
  }
  CHECK(cache.Snapshot(target.path()));
  CHECK(ContentsOf(target.Open()).empty());
}

TEST_CASE("forked workers can write snapshots to one folder, and one path") {
  const CachePath target;
  Cache cache = Cache::Open(Small()).value();
  Must(cache.Set("key", "value"));
  InProcesses(4, [&](int worker) {
    for (int i = 0; i < 10; ++i) {
      Must(cache.Snapshot(target.path()));
      Must(cache.Snapshot(target.path() + std::to_string(worker)));
    }
  });
  CHECK(target.Open().Get("key")->value == "value");
  CHECK(std::distance(fs::directory_iterator(target.folder()), {}) == 5);
}

}  // namespace
}  // namespace slabcache::testing
