// Pins format version 1. The files here are written byte by byte from
// docs/file-format.md, with no code of the engine's. Every later release must
// open them, so if a test fails, mend the engine and leave these bytes alone.
#include <xxhash.h>

#include <chrono>
#include <cstring>
#include <fstream>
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
// Version 0.1 sets aside no more, so a later release must make do with it.
constexpr uint32_t kFirstPage = 7;
constexpr size_t kPageRecords = 384;
constexpr size_t kJournal = kPageRecords + size_t{8} * kPageCount;
constexpr size_t kJournalSize = 4160;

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

// A cache with a page of 128-byte chunks, a gap, and two of 4096-byte chunks.
class Fixture {
 public:
  explicit Fixture(Eviction mode) : mode_(mode) {
    const std::string sizes = Bytes(48U, 128U, 1024U, 4096U);
    const std::string settings = Bytes(kMiB, 100 * kKiB, 4.0, uint64_t{0x5eed},
                                       48U, static_cast<uint32_t>(mode), 4U,
                                       kPageSize, kPageCount, kFirstPage);
    Put(0, "\x89SLABC\r\n" + Bytes(1U));
    Put(layout::kSettings, settings);
    Put(layout::kSettingsChecksum, Bytes(Hash(sizes, Hash(settings, 0))));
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
        size_t{kFirstPage + page} * kPageSize + cut_[page]++ * chunk_size;
    Put(kPageRecords + size_t{8} * (kFirstPage + page),
        Bytes(chunk_size, static_cast<uint32_t>(cut_[page])));
    Put(start, mode_ == Eviction::kLru ? "anything" + bytes : bytes);
    return start / 8;
  }
  void Put(size_t offset, const std::string& bytes) {
    bytes_.replace(offset, bytes.size(), bytes);
  }

  // Closed on another machine, when the wall clock read `ago` less than now.
  std::string Closed(Duration ago) {
    const auto then = std::chrono::system_clock::now().time_since_epoch() - ago;
    Put(layout::kState, "SHUT");
    Put(layout::kAnchor, Bytes(kNow, int64_t{then / 1ms}));
    const size_t end = kJournal + (mode_ == Eviction::kNone ? kJournalSize : 0);
    const uint64_t tables =
        Hash(bytes_.substr(layout::kAnchor, end - layout::kAnchor), 0);
    const std::string pages =
        bytes_.substr(size_t{kFirstPage} * kPageSize, size_t{4} * kPageSize);
    Put(layout::kSealedEnd, Bytes(kFirstPage + 4));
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

  Eviction mode_;
  std::string bytes_ = std::string(size_t{kPageCount} * kPageSize, '\0');
  size_t cut_[4] = {};
};

TEST_CASE("a closed version 1 file opens, an hour and a reboot later") {
  for (const Eviction mode : kModes) {
    CAPTURE(mode);
    const CachePath file;
    file.Write(Fixture(mode).Closed(1h));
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
  }
}

TEST_CASE("a wall clock that went back while the file was closed adds no TTL") {
  const CachePath file;
  file.Write(Fixture(Eviction::kSegmented).Closed(-24h));
  const Cache cache = file.Open();
  CHECK(ContentsOf(cache) == Fixture::Expected());
  CHECK(cache.Get("timed")->ttl <= 3h);
}

TEST_CASE("a version 1 file is recovered from each kind of unfinished change") {
  for (const Eviction mode : kModes) {
    CAPTURE(mode);
    Fixture fixture(mode);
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
      fixture.Put(kJournal,
                  Bytes(torn, static_cast<uint32_t>(image.size())) + image);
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
  }
}

TEST_CASE("a file whose creation never finished is created again") {
  const CachePath file;
  file.Write("\x89SLABC\r\n" + Bytes(1U) + "REAT");
  CHECK(file.Open(Small()).origin() == SLABCACHE_CREATED);
}

}  // namespace
}  // namespace slabcache::testing
