// Files that the released library wrote, opened by today's. See README.md.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <functional>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "doctest/doctest.h"
#include "slabcache/cache.h"
#include "tests/release/format1/contents.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"
#include "tests/support/scratch.h"
#include "tools/testbed/subprocess.h"
#include "xxhash.h"

namespace slabcache::testing::format1 {
namespace {

// Offsets in a format 1 header.
constexpr size_t kFormatVersion = 8;
constexpr size_t kBoot = 80;
constexpr size_t kAnchorUnixMs = 144;

uint64_t ThisBoot() {
  std::string boot_id = ReadFile("/proc/sys/kernel/random/boot_id");
  boot_id.resize(64);
  return XXH3_64bits(boot_id.data(), boot_id.size());
}

int64_t UnixMs() {
  return std::chrono::duration_cast<Duration>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

// A private copy of one released file, and the items that it should have.
class Fixture {
 public:
  Fixture(const std::string& archive, const std::string& condition)
      : crashed_(condition == "crashed") {
    const Outcome tar =
        RunProgram({"tar", "--extract", "--no-same-owner", "--file",
                    "tests/release/format1/" + archive + ".tar.xz",
                    "--directory", folder_.Path("")});
    REQUIRE_MESSAGE(tar.exit_code == 0, tar.errors);
    std::ifstream list(folder_.Path("items"));
    for (Record record; list >> record.key >> record.size >> record.flags >>
                        record.ttl_ms >> record.cas;) {
      records_.push_back(record);
    }
    REQUIRE(records_.size() > 200);

    bytes_ = folder_.Read(condition);
    REQUIRE(bytes_.at(kFormatVersion) == 1);
    // A file that was left open in another boot loses its items by design.
    const uint64_t boot = ThisBoot();
    if (crashed_) std::memcpy(&bytes_[kBoot], &boot, sizeof boot);
    path_ = folder_.Write("cache", bytes_);
  }

  const std::string& path() const { return path_; }
  const std::vector<Record>& records() const { return records_; }
  bool is_unchanged() const { return ReadFile(path_) == bytes_; }

  std::multiset<std::string> Keys() const {
    std::multiset<std::string> keys;
    for (const Record& record : records_) keys.insert(record.key);
    return keys;
  }

  const Record& Find(const std::string& key) const {
    const auto found = std::ranges::find(records_, key, &Record::key);
    REQUIRE(found != records_.end());
    return *found;
  }

  // By the wall clock, since the generator's clock last moved.
  int64_t AgeMs() const {
    int64_t anchor_unix_ms = 0;
    std::memcpy(&anchor_unix_ms, &bytes_[kAnchorUnixMs], sizeof anchor_unix_ms);
    return std::max<int64_t>(UnixMs() - anchor_unix_ms, 0);
  }

  Cache OpenFirst(Clock* clock = nullptr) const {
    Cache cache = Cache::OpenFile(path_, {}, clock).value();
    CHECK(cache.origin() ==
          (crashed_ ? SLABCACHE_RECOVERED : SLABCACHE_REOPENED));
    return cache;
  }

 private:
  const bool crashed_;
  ScratchFolder folder_;
  std::vector<Record> records_;
  std::string bytes_;
  std::string path_;
};

void ForEachFixture(const std::function<void(const Fixture&)>& test) {
  for (const std::string archive : {"segmented", "lru", "none", "brim_full"}) {
    for (const std::string condition : {"closed", "crashed", "snapshot"}) {
      CAPTURE(archive);
      CAPTURE(condition);
      test(Fixture(archive, condition));
    }
  }
}

// The cache has the fixture's items and no others, `age_ms` after they were
// stored, give or take `tolerance_ms`.
void RequireItems(const Cache& cache, const Fixture& fixture, int64_t age_ms,
                  int64_t tolerance_ms = 0) {
  for (const Record& record : fixture.records()) {
    CAPTURE(record.key);
    const Result<Item> item = cache.Get(record.key);
    REQUIRE(item.status() == SLABCACHE_OK);
    REQUIRE((item->value == ValueOf(record)));
    REQUIRE(item->flags == record.flags);
    REQUIRE(item->cas == record.cas);
    if (record.ttl_ms == 0) {
      REQUIRE(item->ttl == kForever);
    } else {
      REQUIRE(std::abs(record.ttl_ms - age_ms - item->ttl.count()) <=
              tolerance_ms);
    }
  }
  std::multiset<std::string> keys;
  REQUIRE(cache.ForEachKey(
      "", [&](const KeyInfo& info) { keys.emplace(info.key); }));
  REQUIRE((keys == fixture.Keys()));
  REQUIRE(cache.Check());
}

TEST_CASE("a released file keeps every item, flag, token and deadline") {
  ForEachFixture([](const Fixture& fixture) {
    constexpr int64_t kAgeMs = 12'345;
    ManualClock clock;
    clock.Advance(Duration(kFinalReadingMs + kAgeMs) - clock.Now());
    RequireItems(fixture.OpenFirst(&clock), fixture, kAgeMs);
    // This time the file is as today's library left it.
    RequireItems(Cache::OpenFile(fixture.path(), {}, &clock).value(), fixture,
                 kAgeMs);
  });
}

TEST_CASE("on the system's clock, its items have aged by the wall time") {
  ForEachFixture([](const Fixture& fixture) {
    constexpr int64_t kSlowMachineMs = 60'000;
    RequireItems(fixture.OpenFirst(), fixture, fixture.AgeMs(), kSlowMachineMs);
  });
}

TEST_CASE("a released file takes writes, and honours its old tokens") {
  ForEachFixture([](const Fixture& fixture) {
    const Record& old = fixture.Find("overwritten");
    // Of the same size, so that even a brim-full cache has to take it.
    const std::string swapped(old.size, 's');
    const std::string added(10'000, 'a');
    {
      Cache cache = fixture.OpenFirst();
      const Attributes attributes = {.flags = old.flags};
      CHECK(cache.CompareAndSwap(old.key, swapped, old.cas, attributes));
      CHECK(cache.CompareAndSwap(old.key, "stale", old.cas) ==
            SLABCACHE_EXISTS);
      CHECK(cache.Get(old.key)->cas >
            std::ranges::max(fixture.records(), {}, &Record::cas).cas);
      CHECK(cache.Delete("chained-with-attributes"));
      CHECK(cache.Add("added", added));
      CHECK(cache.Check());
    }
    const Cache cache = Cache::OpenFile(fixture.path()).value();
    CHECK(cache.origin() == SLABCACHE_REOPENED);
    CHECK(cache.Get(old.key)->value == swapped);
    CHECK((cache.Get("added")->value == added));
    CHECK(cache.Get("chained-with-attributes").status() == SLABCACHE_NOT_FOUND);
    CHECK(cache.Check());
  });
}

TEST_CASE("the inspector reads a released file, and leaves it as it was") {
  ForEachFixture([](const Fixture& fixture) {
    const Outcome check = RunSlabcache({"dump", fixture.path(), "--check"});
    CHECK_MESSAGE(check.exit_code == 0, check.errors);
    const Outcome listing = RunSlabcache({"dump", fixture.path(), "--keys"});
    CHECK_MESSAGE(listing.exit_code == 0, listing.errors);
    std::multiset<std::string> keys;
    std::istringstream lines(listing.output);
    for (std::string key; std::getline(lines, key);) keys.insert(key);
    CHECK((keys == fixture.Keys()));
    CHECK(fixture.is_unchanged());
  });
}

}  // namespace
}  // namespace slabcache::testing::format1
