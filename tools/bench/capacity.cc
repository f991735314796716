// What fits in a given memory, beside a real memcached.
#include <algorithm>
#include <cmath>
#include <memory>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/filler.h"
#include "tools/bench/peers.h"
#include "tools/bench/report.h"
#include "tools/bench/suites.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

constexpr uint64_t kLimit = 64 * kMiB;
constexpr size_t kKeySize = Filler::kKeySize;
constexpr size_t kBatchSize = 256;

class BulkSlabcache final : public BulkCache {
 public:
  void Set(std::string_view key, std::string_view value) override {
    RequireOk(cache_.Set(key, value, kTtlMs));
  }

  std::vector<bool> Find(std::span<const std::string> keys) override {
    std::vector<bool> found;
    slabcache_item item;
    for (const std::string& key : keys) {
      found.push_back(cache_.Get(key, buffer_, item) == SLABCACHE_OK);
    }
    return found;
  }

 private:
  Slabcache cache_{{.memory_limit = kLimit}};
  std::vector<char> buffer_ = std::vector<char>(kMiB);
};

std::unique_ptr<BulkCache> OpenSlabcache() {
  return std::make_unique<BulkSlabcache>();
}

// Log-normal sizes, each fixed by its key's number.
class SizeMix {
 public:
  SizeMix(double median, double sigma) : sizes_(1 << 20) {
    std::mt19937_64 random;
    std::normal_distribution<double> normal;
    for (uint32_t& size : sizes_) {
      size = std::lround(median * std::exp(sigma * normal(random)));
    }
    bytes_.resize(std::ranges::max(sizes_), 'v');
  }

  std::string_view ValueOf(uint64_t number) const {
    return {bytes_.data(), sizes_[number % sizes_.size()]};
  }

 private:
  std::vector<uint32_t> sizes_;
  std::string bytes_;
};

// Writes twice the limit, and counts the keys that can then be read.
uint64_t ItemsPerMiB(BulkCache& cache, const SizeMix& mix) {
  uint64_t written = 0;
  for (uint64_t bytes = 0; bytes < 2 * kLimit; ++written) {
    cache.Set(MakeKey(written, kKeySize), mix.ValueOf(written));
    bytes += kKeySize + mix.ValueOf(written).size();
  }
  uint64_t held = 0;
  std::vector<std::string> keys;
  for (uint64_t number = 0; number < written; ++number) {
    keys.push_back(MakeKey(number, kKeySize));
    if (keys.size() < kBatchSize && number + 1 < written) continue;
    held += std::ranges::count(cache.Find(keys), true);
    keys.clear();
  }
  return held * kMiB / kLimit;
}

constexpr uint64_t kZipfKeys = 10'000'000;
constexpr double kZipfSkew = 0.9;
constexpr uint64_t kRequests = 3'000'000;

// Cache-aside, in batches for the sake of the network. The first two thirds of
// the requests fill the cache.
double HitRatio(BulkCache& cache, const SizeMix& mix) {
  std::mt19937_64 random;
  Zipf zipf(kZipfKeys, kZipfSkew);
  std::vector<uint64_t> numbers(kBatchSize);
  std::vector<std::string> keys(kBatchSize);
  uint64_t hits = 0, counted = 0;
  for (uint64_t done = 0; done < kRequests; done += kBatchSize) {
    for (size_t i = 0; i < kBatchSize; ++i) {
      numbers[i] = zipf(random);
      keys[i] = MakeKey(numbers[i], kKeySize);
    }
    const std::vector<bool> found = cache.Find(keys);
    for (size_t i = 0; i < kBatchSize; ++i) {
      if (!found[i]) cache.Set(keys[i], mix.ValueOf(numbers[i]));
    }
    if (done < kRequests * 2 / 3) continue;
    hits += std::ranges::count(found, true);
    counted += kBatchSize;
  }
  return 1.0 * hits / counted;
}

}  // namespace

void RunCapacity(const Settings&) {
  struct Case {
    std::string name;
    SizeMix mix;
    double target;
    bool replayed = true;  // The requests must be enough to fill both caches.
  };
  const Case cases[] = {
      {"16 B", {16, 0}, 17'500, /*replayed=*/false},
      {"100 B", {100, 0}, 6'900},
      {"Log-normal, median 100 B, sigma 1", {100, 1}, 4'450},
  };
  std::vector<Row> rows = {{"Values", "Items per MiB, slabcache",
                            "Items per MiB, memcached", "Hit ratio, slabcache",
                            "Hit ratio, memcached"}};
  Targets targets;
  for (const auto& [name, mix, target, replayed] : cases) {
    const uint64_t items = ItemsPerMiB(*OpenSlabcache(), mix);
    rows.push_back(
        {name, FormatCount(items),
         FormatCount(ItemsPerMiB(*StartMemcached(kLimit), mix)),
         replayed ? FormatPercent(HitRatio(*OpenSlabcache(), mix)) : "",
         replayed ? FormatPercent(HitRatio(*StartMemcached(kLimit), mix))
                  : ""});
    targets.AtLeast("Items per MiB: " + name, items, target, 0);
  }
  PrintHeading("Capacity");
  PrintParagraph(absl::StrFormat(
      "Both at `-m %d`, with %d B keys. slabcache's index counts against that "
      "limit, and memcached's does not. Items are those that can be read after "
      "twice the limit has been written. The hit ratio is that of the last "
      "third of %s cache-aside requests for %s keys, Zipf %g.",
      kLimit / kMiB, kKeySize, FormatCount(kRequests), FormatCount(kZipfKeys),
      kZipfSkew));
  PrintTable(rows);
  targets.Print();
}

}  // namespace slabcache::tools
