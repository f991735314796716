// Pins the formats, with the files of handmade_file.h. Every later release must
// open them, so if a test fails, mend the engine and leave those bytes alone.
#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <functional>
#include <set>
#include <string>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/handmade_file.h"
#include "tests/sharing/layout.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"

namespace slabcache::testing::handmade {
namespace {

using namespace std::chrono_literals;

constexpr Design kDesigns[] = {
    {1}, {1, 1}, {2}, {2, 1}, {2, 1, /*has_tables_last=*/true}};

void ForEachKindOfFile(const std::function<void(Eviction, File)>& test) {
  for (const Design& design : kDesigns) {
    for (const Eviction mode : kModes) {
      CAPTURE(design.version);
      CAPTURE(design.first_page);
      CAPTURE(design.has_tables_last);
      CAPTURE(mode);
      test(mode, File(mode, design));
    }
  }
}

TEST_CASE("a closed file opens, an hour and a reboot later") {
  ForEachKindOfFile([](Eviction mode, File made) {
    const CachePath file;
    file.Write(made.Closed(1h));
    Cache cache = file.Open({.memory_limit = kMiB,
                             .growth_factor = 4,
                             .min_chunk_size = 48,
                             .page_size = kPageSize,
                             .max_value_size = 100 * kKiB,
                             .eviction = mode});
    CHECK(cache.origin() == SLABCACHE_REOPENED);
    CHECK(cache.Check());
    CHECK(ContentsOf(cache) == File::Expected());
    CHECK(cache.Get("plain")->cas == 201);
    CHECK(cache.Get("plain")->ttl == kForever);
    CHECK(cache.Get("flagged")->flags == 0xdeadbeef);
    CHECK(cache.Get("chained")->flags == 9);
    CHECK(cache.Get("timed")->ttl <= 2h);
    CHECK(cache.Get("timed")->ttl > 2h - 5min);
    CHECK(*cache.Stat("recoveries") == 7);
    CHECK(cache.Set("new", "value"));
    CHECK(cache.Get("new")->cas >= kCeiling);

    // It is now of today's format, and so is a snapshot of it.
    const Contents contents = ContentsOf(cache);
    const CachePath copy;
    CHECK(cache.Snapshot(copy.path()));
    cache = Cache(nullptr);
    for (const CachePath* again : {&file, &copy}) {
      CHECK(again->Read().substr(layout::kFormatVersion, 4) == Bytes(2U));
      const Cache reopened = again->Open();
      CHECK(reopened.origin() == SLABCACHE_REOPENED);
      CHECK(ContentsOf(reopened) == contents);
    }
  });
}

TEST_CASE("a wall clock that went back while the file was closed adds no TTL") {
  const CachePath file;
  file.Write(File(Eviction::kSegmented, {2}).Closed(-24h));
  const Cache cache = file.Open();
  CHECK(ContentsOf(cache) == File::Expected());
  CHECK(cache.Get("timed")->ttl <= 3h);
}

TEST_CASE("a file is recovered from each kind of unfinished change") {
  ForEachKindOfFile([](Eviction, File made) {
    const Contents expected = made.AddUnfinishedChanges();
    made.Put(layout::kFlushAt, Bytes(kNow + kHour));

    const CachePath file;
    file.Write(made.Crashed());
    ManualClock clock;
    Cache cache = file.Open({}, &clock);
    CHECK(cache.origin() == SLABCACHE_RECOVERED);
    CHECK(cache.Check());
    CHECK(ContentsOf(cache) == expected);
    CHECK(cache.Get("timed")->ttl == 3h);
    CHECK(*cache.Stat("recoveries") == 8);
    CHECK(cache.BeginLoad("loading", 1s));
    clock.Advance(1h);
    CHECK(ContentsOf(cache).empty());
  });
}

TEST_CASE("a format 1 file that is in use is refused and left alone") {
  const CachePath file;
  const std::string bytes = File(Eviction::kNone, {1}).Crashed();
  file.Write(bytes);
  // Each of that release's users holds a shared lock on byte 1.
  const int user = open(file.path().c_str(), O_RDWR);
  flock lock = {
      .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = 1, .l_len = 1};
  REQUIRE(fcntl(user, F_OFD_SETLK, &lock) == 0);
  const Status status = file.TryOpen().status();
  CHECK(status == SLABCACHE_CONFLICT);
  CHECK(Says(status, "by an earlier release of the library"));
  CHECK(Cache::Open()->Snapshot(file.path()) == SLABCACHE_CONFLICT);
  CHECK((file.Read() == bytes));
  close(user);
  CHECK(file.TryOpen());
}

TEST_CASE("a format 1 file that is refused for any cause is not migrated") {
  const CachePath file;
  std::string bytes = File(Eviction::kLru, {1, 1}).Closed(1h);
  file.Write(bytes);
  CHECK(file.TryOpen({.eviction = Eviction::kNone}).status() ==
        SLABCACHE_CONFLICT);
  CHECK((file.Read() == bytes));
  for (const size_t offset : {layout::kSettings, bytes.find("three hours")}) {
    bytes[offset] ^= 1;
    file.Write(bytes);
    CHECK(Says(file.TryOpen().status(), "damaged"));
    CHECK((file.Read() == bytes));
    bytes[offset] ^= 1;
  }
}

TEST_CASE("a file that uses an optional part of the format is refused") {
  for (const Design& design : {Design{.version = 2, .features = 1},
                               Design{.version = 2, .chunk_shift = 4}}) {
    const CachePath file;
    file.Write(File(Eviction::kSegmented, design).Closed(1h));
    const Status status = file.TryOpen().status();
    CHECK(status == SLABCACHE_BAD_FILE);
    CHECK(Says(status, "only a newer library"));
  }
}

TEST_CASE("when tokens run out, the items stay and get new ones") {
  File made(Eviction::kNone, {2});
  constexpr uint64_t kNearlyLast =
      (uint64_t{1} << 56) - (uint64_t{1} << 38) - 1;
  made.Put(layout::kCasCeiling, Bytes(kNearlyLast));
  const CachePath file;
  file.Write(made.Closed(1h));
  Cache cache = file.Open();
  std::set<uint64_t> tokens;
  for (int i = 0; i < 3000; ++i) {
    REQUIRE(cache.Set("empty", ""));
    REQUIRE(tokens.insert(cache.Get("empty")->cas).second);
  }
  CHECK(*tokens.begin() < kNearlyLast);
  CHECK(*cache.Stat("recoveries") == 8);
  CHECK(ContentsOf(cache) == File::Expected());
  CHECK(cache.Check());
}

TEST_CASE("a file whose creation never finished is created again") {
  const CachePath file;
  for (const uint32_t version : {1, 2}) {
    file.Write("\x89SLABC\r\n" + Bytes(version) + "REAT");
    CHECK(file.Open(Small()).origin() == SLABCACHE_CREATED);
  }
}

}  // namespace
}  // namespace slabcache::testing::handmade
