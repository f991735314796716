#include "tests/sharing/handmade_file.h"

#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "tests/sharing/layout.h"

namespace slabcache::testing::handmade {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kPageCount = 128;
constexpr size_t kPageRecords = 384;
constexpr size_t kPageRecordsSize = size_t{8} * kPageCount;
constexpr size_t kJournalSize = 8 + 4096;

uint64_t Hash(const std::string& bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string Piece(uint32_t next, const std::string& part) {
  return Bytes(next, uint32_t{0}, uint64_t{part.size() << 4 | kPiece}) + part;
}

std::string LongValue() {
  std::string value;
  for (int i = 0; value.size() < 9000; ++i) value += std::to_string(i) + " ";
  return value;
}

}  // namespace

File::File(Eviction mode, const Design& design)
    : mode_(mode),
      design_(design),
      records_(design.has_tables_last ? kMiB : kPageRecords),
      journal_(kPageRecords + kPageRecordsSize),
      journal_size_(mode == Eviction::kNone ? kJournalSize : 0),
      runtime_(design.has_tables_last
                   ? records_ + kPageRecordsSize
                   : (journal_ + journal_size_ + 63) / 64 * 64),
      bytes_(std::max<size_t>(kMiB, runtime_), '\0') {
  const std::string sizes = Bytes(48U, 128U, 1024U, 4096U);
  const std::string settings = Bytes(kMiB, 100 * kKiB, 4.0, uint64_t{0x5eed},
                                     48U, static_cast<uint32_t>(mode), 4U,
                                     kPageSize, kPageCount, design.first_page);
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
    const std::string sizing = Bytes(kMiB, 100 * kKiB, 0U, kPageCount);
    Put(layout::kSizing, sizing);
    checksum = Hash(Bytes(design.features, design.chunk_shift), checksum);
    checksum = Hash(regions, Hash(sizing, checksum));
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
      Record{"chained", "", 200, kLive, 9}.Lead(0xffff) + std::string(5, '\0') +
          Bytes(uint64_t{value.size()}, middle, 3000U) + value.substr(0, 3000));
}

Contents File::Expected() {
  return {{"plain", "value"},
          {"empty", ""},
          {"flagged", "with flags"},
          {"timed", "three hours"},
          {"chained", LongValue()}};
}

uint32_t File::Add(uint32_t page, uint32_t chunk_size,
                   const std::string& bytes) {
  const size_t start =
      ItemsStart() + size_t{page} * kPageSize + cut_[page]++ * chunk_size;
  Put(records_ + size_t{8} * (design_.first_page + page),
      Bytes(chunk_size, static_cast<uint32_t>(cut_[page])));
  Put(start, mode_ == Eviction::kLru ? "anything" + bytes : bytes);
  return start / 8;
}

Contents File::AddUnfinishedChanges() {
  Contents expected = Expected();
  Add({"old first", "old", 300, kReplaced});
  Add({"old first", expected["old first"] = "new", 200});
  Add({"new first", expected["new first"] = "new", 200});
  Add({"new first", "old", 300, kReplaced});
  Add({"only old", expected["only old"] = "old", 200, kReplaced});
  Add({"shadowed", "old", 200, kReplaced});
  Add({"shadowed", "new", 300, kLive, 0, kNow - 1000});
  Add({"moving", expected["moving"] = "twice"});
  Add({"moving", "twice"});
  Add({"loading", Bytes(1U, 1U), 200, kLease, 0, kNow + kHour});
  Add(3, 4096, Piece(0, "an orphan"));
  if (mode_ == Eviction::kNone) {
    const uint32_t torn = Add({"journal", "ne?", 200, kFree});
    const std::string image =
        Record{"journal", expected["journal"] = "new"}.Whole();
    Put(journal_, Bytes(torn, static_cast<uint32_t>(image.size())) + image);
  }
  return expected;
}

std::string File::Closed(Duration ago) {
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
  const std::string pages = bytes_.substr(ItemsStart(), size_t{4} * kPageSize);
  Put(layout::kSealedEnd, Bytes(design_.first_page + 4));
  Put(layout::kSeal, Bytes(Hash(pages, tables)));
  return bytes_;
}

std::string File::Crashed() {
  std::string boot_id(64, '\0');
  std::ifstream("/proc/sys/kernel/random/boot_id").read(boot_id.data(), 64);
  Put(layout::kState, "OPEN");
  Put(layout::kBoot, Bytes(Hash(boot_id, 0)));
  Put(layout::kClockSource, Bytes(uint64_t{1}));
  Put(layout::kClockOffset, Bytes(kNow));
  return bytes_;
}

}  // namespace slabcache::testing::handmade
