// generator NAME: writes one archive's files into the current folder.
// `generate` builds it with the released library.
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>

#include "slabcache/cache.h"
#include "tests/release/format1/contents.h"

namespace slabcache::testing::format1 {
namespace {

constexpr int64_t kDayMs = int64_t{24} * 3600 * 1000;
constexpr int64_t kLongTtlMs = 80 * 365 * kDayMs;

struct SettableClock : Clock {
  Duration Now() noexcept override { return Duration(reading_ms); }
  int64_t reading_ms = kFinalReadingMs - kDayMs;
};

void Require(const Status& status) {
  if (!status) throw std::runtime_error(std::string(status.message()));
}

// Stores items, and keeps its own record of them.
class Writer {
 public:
  explicit Writer(Cache& cache) : cache_(cache) {}

  // False if a -M cache has no room.
  bool Store(Record record) {
    const Status status = cache_.Set(record.key, ValueOf(record),
                                     {Duration(record.ttl_ms), record.flags});
    if (status == SLABCACHE_NO_MEMORY) return false;
    Require(status);
    record.cas = cache_.Get(record.key)->cas;
    records_[record.key] = record;
    return true;
  }

  // Under a new key. Flags and TTLs come in every combination.
  bool StoreNext(size_t size) {
    const uint32_t number = ++stored_;
    return Store({"k" + std::to_string(number), size,
                  number % 3 == 0 ? number : 0,
                  number % 4 == 0 ? kLongTtlMs + number : 0});
  }

  bool StoreNextOfMixedSize() {
    constexpr size_t kSizes[] = {3,  10, 10,  25,  25,  40,
                                 70, 10, 100, 300, 900, 2500};
    return StoreNext(kSizes[stored_ % 97 % std::size(kSizes)]);
  }

  // Lists the items that were not evicted or deleted since.
  void WriteList(const std::string& path) const {
    std::ofstream list(path);
    for (const auto& [key, record] : records_) {
      if (!cache_.Get(key)) continue;
      list << key << ' ' << record.size << ' ' << record.flags << ' '
           << record.ttl_ms << ' ' << record.cas << '\n';
    }
  }

 private:
  Cache& cache_;
  std::map<std::string, Record> records_;
  uint32_t stored_ = 0;
};

// The cache's first day, which leaves only items that must not come back.
void StoreDeadItems(const Options& options, SettableClock& clock) {
  Cache cache = Cache::OpenFile("closed", options, &clock).value();
  Require(cache.Set("flushed", std::string(150, 'f')));
  Require(cache.FlushAll());
  Require(cache.Set("expired", std::string(200, 'e'), {Duration(1000)}));
  clock.reading_ms = kFinalReadingMs;
}

void StoreSpecialItems(Cache& cache, Writer& writer) {
  const Record records[] = {
      {"empty", 0},
      {"all-flags", 20, UINT32_MAX, kLongTtlMs},
      {std::string(SLABCACHE_MAX_KEY_SIZE, 'K'), 100, 1},
      {"chained", 20'000},
      {"chained-with-attributes", 100'000, 7, kLongTtlMs},
      {"overwritten", 500, 1},
      {"overwritten", 60, 2, kLongTtlMs},
      {"deleted", 60},
  };
  for (const Record& record : records) {
    if (!writer.Store(record)) throw std::runtime_error("no room");
  }
  Require(cache.Delete("deleted"));
  if (cache.BeginLoad("leased", Duration(kLongTtlMs))->lease == 0) {
    throw std::runtime_error("no lease");
  }
}

void FillToTheBrim(Writer& writer) {
  while (writer.StoreNextOfMixedSize()) {
  }
  for (int size = 2500; size >= 0; --size) {
    while (writer.StoreNext(size)) {
    }
  }
}

void Generate(const std::string& name) {
  const Options options = {.memory_limit = kMiB,
                           .eviction = name == "segmented"
                                           ? Eviction::kSegmented
                                       : name == "lru" ? Eviction::kLru
                                                       : Eviction::kNone};
  SettableClock clock;
  StoreDeadItems(options, clock);

  Cache cache = Cache::OpenFile("closed", options, &clock).value();
  Writer writer(cache);
  for (int i = 0; i < 200; ++i) writer.StoreNextOfMixedSize();
  if (options.eviction != Eviction::kNone) {
    while (*cache.Stat("evictions") < 100) writer.StoreNextOfMixedSize();
  }
  StoreSpecialItems(cache, writer);
  if (name == "brim_full") FillToTheBrim(writer);
  writer.WriteList("items");
  Require(cache.Snapshot("snapshot"));
  // These are the bytes that a kill at this moment would leave.
  std::filesystem::copy_file("closed", "crashed");
}

}  // namespace
}  // namespace slabcache::testing::format1

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  slabcache::testing::format1::Generate(argv[1]);
}
