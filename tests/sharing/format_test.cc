// Pins the formats. The files here are written byte by byte from
// docs/file-format.md, with no code of the engine's. Every later release must
// open them, so if a test fails, mend the engine and leave these bytes alone.
#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include <chrono>
#include <cstring>
#include <fstream>
#include <functional>
#include <set>
#include <string>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/layout.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kPageSize = 8192;
constexpr uint32_t kPageCount = 128;
constexpr size_t kPageRecords = 384;
constexpr size_t kPageRecordsSize = size_t{8} * kPageCount;
constexpr size_t kJournalSize = 8 + 4096;

constexpr uint64_t kNever = (uint64_t{1} << 44) - 1;
constexpr uint64_t kNow = 5'000'000;
constexpr uint64_t kHour = 3'600'000;
constexpr uint64_t kFlushedBelow = 100;
constexpr uint64_t kCeiling = uint64_t{1} << 55 | 12345;

enum Kind { kFree, kLive, kReplaced, kLease, kPiece };

template <typename... Numbers>
std::string Bytes(Numbers... numbers) {
  return (std::string(reinterpret_cast<char*>(&numbers), sizeof numbers) + ...);
}

struct Record {
  std::string key;
  std::string value;
  uint64_t cas = 200;
  Kind kind = kLive;
  uint32_t flags = 0;
  uint64_t deadline = kNever;

  std::string Lead(uint64_t size_field) const {
    const uint64_t has_flags = flags != 0 ? 8 : 0;
    return Bytes(cas << 8 | key.size(),
                 deadline << 20 | size_field << 4 | has_flags | kind) +
           key + (flags != 0 ? Bytes(flags) : "");
  }
  std::string Whole() const { return Lead(value.size()) + value; }
};

std::string Piece(uint32_t next, const std::string& part) {
  return Bytes(next, uint32_t{0}, uint64_t{part.size() << 4 | kPiece}) + part;
}

std::string LongValue() {
  std::string value;
  for (int i = 0; value.size() < 9000; ++i) value += std::to_string(i) + " ";
  return value;
}

struct Design {
  uint32_t version;
  // Release 0.1 sets aside 7 pages. With 1, no runtime state fits before them.
  uint32_t first_page = 7;
  // As in a file that has grown, whose tables are after its pages.
  bool has_tables_last = false;
  uint32_t features = 0;
  uint32_t chunk_shift = 3;
};

constexpr Design kDesigns[] = {
    {1}, {1, 1}, {2}, {2, 1}, {2, 1, /*has_tables_last=*/true}};

// A cache with a page of 128-byte chunks, a gap, and two of 4096-byte chunks.
class Fixture {
 public:
  Fixture(Eviction mode, const Design& design)
      : mode_(mode),
        design_(design),
        records_(design.has_tables_last ? kMiB : kPageRecords),
        journal_(records_ + kPageRecordsSize),
        journal_size_(mode == Eviction::kNone ? kJournalSize : 0),
        runtime_((journal_ + journal_size_ + 63) / 64 * 64),
        bytes_(std::max<size_t>(kMiB, runtime_), '\0') {
    const std::string sizes = Bytes(48U, 128U, 1024U, 4096U);
    const std::string settings =
        Bytes(kMiB, 100 * kKiB, 4.0, uint64_t{0x5eed}, 48U,
              static_cast<uint32_t>(mode), 4U, kPageSize, kPageCount,
              design.first_page);
    Put(0, "\x89SLABC\r\n" + Bytes(design.version));
    Put(layout::kSettings, settings);
    uint64_t checksum = Hash(settings, 0);
    if (design.version == 2) {
      const std::string regions =
          Bytes(records_, kPageRecordsSize, journal_, journal_size_, runtime_,
                design.has_tables_last ? 0 : ItemsStart() - runtime_);
      Put(layout::kFeatures, Bytes(design.features));
      Put(layout::kChunkShift, Bytes(design.chunk_shift));
      Put(layout::kRegions, regions);
      checksum = Hash(
          regions, Hash(Bytes(design.features, design.chunk_shift), checksum));
    }
    Put(layout::kPlanChecksum, Bytes(Hash(sizes, checksum)));
    Put(layout::kRecoveries, Bytes(uint64_t{7}));
    Put(layout::kFlushedBelow, Bytes(kFlushedBelow));
    Put(layout::kFlushAt, Bytes(kNever));
    Put(layout::kCasCeiling, Bytes(kCeiling));
    Put(layout::kChunkSizes, sizes);

    Add({"plain", "value", 201});
    Add({"empty", ""});
    Add({"freed", "gone", 200, kFree});
    Add({"flagged", "with flags", 200, kLive, 0xdeadbeef});
    Add({"timed", "three hours", 200, kLive, 0, kNow + 3 * kHour});
    Add({"expired", "gone", 200, kLive, 0, kNow - 1000});
    Add({"flushed", "gone", kFlushedBelow - 1});

    const std::string value = LongValue();
    const uint32_t last = Add(2, 4096, Piece(0, value.substr(7000)));
    const uint32_t middle = Add(2, 4096, Piece(last, value.substr(3000, 4000)));
    Add(3, 4096,
        Record{"chained", "", 200, kLive, 9}.Lead(0xffff) +
            std::string(5, '\0') +
            Bytes(uint64_t{value.size()}, middle, 3000U) +
            value.substr(0, 3000));
  }

  static Contents Expected() {
    return {{"plain", "value"},
            {"empty", ""},
            {"flagged", "with flags"},
            {"timed", "three hours"},
            {"chained", LongValue()}};
  }

  uint32_t Add(const Record& record) { return Add(0, 128, record.Whole()); }
  // Cuts one more chunk from the page, and returns its number.
  uint32_t Add(uint32_t page, uint32_t chunk_size, const std::string& bytes) {
    const size_t start =
        ItemsStart() + size_t{page} * kPageSize + cut_[page]++ * chunk_size;
    Put(records_ + size_t{8} * (design_.first_page + page),
        Bytes(chunk_size, static_cast<uint32_t>(cut_[page])));
    Put(start, mode_ == Eviction::kLru ? "anything" + bytes : bytes);
    return start / 8;
  }
  void Put(size_t offset, const std::string& bytes) {
    bytes_.replace(offset, bytes.size(), bytes);
  }

  void PutJournal(const std::string& bytes) { Put(journal_, bytes); }

  // Closed on another machine, when the wall clock read `ago` less than now.
  std::string Closed(Duration ago) {
    const auto then = std::chrono::system_clock::now().time_since_epoch() - ago;
    Put(layout::kState, "SHUT");
    Put(layout::kAnchor, Bytes(kNow, int64_t{then / 1ms}));
    auto hash_range = [this](size_t start, size_t end, uint64_t seed) {
      return Hash(bytes_.substr(start, end - start), seed);
    };
    uint64_t tables = hash_range(layout::kAnchor, runtime_, 0);
    if (design_.version == 2) {
      tables = hash_range(layout::kAnchor, layout::kChunkSizes, 0);
      tables = hash_range(records_, records_ + kPageRecordsSize, tables);
      tables = hash_range(journal_, journal_ + journal_size_, tables);
    }
    const std::string pages =
        bytes_.substr(ItemsStart(), size_t{4} * kPageSize);
    Put(layout::kSealedEnd, Bytes(design_.first_page + 4));
    Put(layout::kSeal, Bytes(Hash(pages, tables)));
    return bytes_;
  }

  // Left open on this boot, by a process with a clock of its own that read 0.
  std::string Crashed() {
    std::string boot_id(64, '\0');
    std::ifstream("/proc/sys/kernel/random/boot_id").read(boot_id.data(), 64);
    Put(layout::kState, "OPEN");
    Put(layout::kBoot, Bytes(Hash(boot_id, 0)));
    Put(layout::kClockSource, Bytes(uint64_t{1}));
    Put(layout::kClockOffset, Bytes(kNow));
    return bytes_;
  }

 private:
  static uint64_t Hash(const std::string& bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
  }

  size_t ItemsStart() const { return size_t{design_.first_page} * kPageSize; }

  Eviction mode_;
  Design design_;
  size_t records_, journal_, journal_size_, runtime_;
  std::string bytes_;
  size_t cut_[4] = {};
};

void ForEachKindOfFile(const std::function<void(Eviction, Fixture)>& test) {
  for (const Design& design : kDesigns) {
    for (const Eviction mode : kModes) {
      CAPTURE(design.version);
      CAPTURE(design.first_page);
      CAPTURE(design.has_tables_last);
      CAPTURE(mode);
      test(mode, Fixture(mode, design));
    }
  }
}

TEST_CASE("a closed file opens, an hour and a reboot later") {
  ForEachKindOfFile([](Eviction mode, Fixture fixture) {
    const CachePath file;
    file.Write(fixture.Closed(1h));
    Cache cache = file.Open({.memory_limit = kMiB,
                             .growth_factor = 4,
                             .min_chunk_size = 48,
                             .page_size = kPageSize,
                             .max_value_size = 100 * kKiB,
                             .eviction = mode});
    CHECK(cache.origin() == SLABCACHE_REOPENED);
    CHECK(cache.Check());
    CHECK(ContentsOf(cache) == Fixture::Expected());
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
  file.Write(Fixture(Eviction::kSegmented, {2}).Closed(-24h));
  const Cache cache = file.Open();
  CHECK(ContentsOf(cache) == Fixture::Expected());
  CHECK(cache.Get("timed")->ttl <= 3h);
}

TEST_CASE("a file is recovered from each kind of unfinished change") {
  ForEachKindOfFile([](Eviction mode, Fixture fixture) {
    Contents expected = Fixture::Expected();
    fixture.Add({"old first", "old", 300, kReplaced});
    fixture.Add({"old first", expected["old first"] = "new", 200});
    fixture.Add({"new first", expected["new first"] = "new", 200});
    fixture.Add({"new first", "old", 300, kReplaced});
    fixture.Add({"only old", expected["only old"] = "old", 200, kReplaced});
    fixture.Add({"shadowed", "old", 200, kReplaced});
    fixture.Add({"shadowed", "new", 300, kLive, 0, kNow - 1000});
    fixture.Add({"moving", expected["moving"] = "twice"});
    fixture.Add({"moving", "twice"});
    fixture.Add({"loading", Bytes(1U, 1U), 200, kLease, 0, kNow + kHour});
    fixture.Add(3, 4096, Piece(0, "an orphan"));
    if (mode == Eviction::kNone) {
      const uint32_t torn = fixture.Add({"journal", "ne?", 200, kFree});
      const std::string image =
          Record{"journal", expected["journal"] = "new"}.Whole();
      fixture.PutJournal(Bytes(torn, static_cast<uint32_t>(image.size())) +
                         image);
    }
    fixture.Put(layout::kFlushAt, Bytes(kNow + kHour));

    const CachePath file;
    file.Write(fixture.Crashed());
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
  const std::string bytes = Fixture(Eviction::kNone, {1}).Crashed();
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
  std::string bytes = Fixture(Eviction::kLru, {1, 1}).Closed(1h);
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
    file.Write(Fixture(Eviction::kSegmented, design).Closed(1h));
    const Status status = file.TryOpen().status();
    CHECK(status == SLABCACHE_BAD_FILE);
    CHECK(Says(status, "only a newer library"));
  }
}

TEST_CASE("when tokens run out, the items stay and get new ones") {
  Fixture fixture(Eviction::kNone, {2});
  constexpr uint64_t kNearlyLast =
      (uint64_t{1} << 56) - (uint64_t{1} << 38) - 1;
  fixture.Put(layout::kCasCeiling, Bytes(kNearlyLast));
  const CachePath file;
  file.Write(fixture.Closed(1h));
  Cache cache = file.Open();
  std::set<uint64_t> tokens;
  for (int i = 0; i < 3000; ++i) {
    REQUIRE(cache.Set("empty", ""));
    REQUIRE(tokens.insert(cache.Get("empty")->cas).second);
  }
  CHECK(*tokens.begin() < kNearlyLast);
  CHECK(*cache.Stat("recoveries") == 8);
  CHECK(ContentsOf(cache) == Fixture::Expected());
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
}  // namespace slabcache::testing
