// Which items each policy keeps, and which class gets the pages.
#include <algorithm>
#include <cstdint>
#include <list>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

// Reads every key of a family twice, so that a policy counts it as popular.
void MakePopular(const TestCache& cache, char family, uint64_t count) {
  for (int pass = 0; pass < 2; ++pass) cache.CountHeld(family, count);
}

// Keys by their last use, the oldest first.
class Recency {
 public:
  bool Has(const std::string& key) const { return places_.contains(key); }
  size_t size() const { return order_.size(); }
  void Use(const std::string& key) {
    Forget(key);
    places_[key] = order_.insert(order_.end(), key);
  }
  void Forget(const std::string& key) {
    if (auto place = places_.extract(key)) order_.erase(place.mapped());
  }
  void KeepNewest(size_t count) {
    while (size() > count) Forget(order_.front());
  }

 private:
  std::list<std::string> order_;
  std::unordered_map<std::string, std::list<std::string>::iterator> places_;
};

TEST_CASE("lru evicts in exactly the order of use, while pages move too") {
  TestCache cache("-m 1 --eviction=lru");
  const std::string value = "1" + std::string(399, ' ');
  std::mt19937_64 random(1);
  Recency recency;
  uint64_t intruders = 0;
  constexpr uint64_t kSteps = Scaled(120'000);
  for (uint64_t step = 0; step < kSteps; ++step) {
    const std::string key = Key('k', random() % 3500);
    const bool present = recency.Has(key);
    const uint64_t choice = random() % 12;
    bool used = present;
    if (choice < 3) {
      REQUIRE(cache.Get(key).ok() == present);
    } else if (choice == 3) {
      REQUIRE(cache.Touch(key, 1h).ok() == present);
    } else if (choice == 4) {
      REQUIRE(cache.Append(key, "").ok() == present);
    } else if (choice == 5) {
      REQUIRE(cache.CompareAndSwap(key, value, 0) ==
              (present ? SLABCACHE_EXISTS : SLABCACHE_NOT_FOUND));
      used = false;
    } else if (choice == 6) {
      REQUIRE(cache.Delete(key).ok() == present);
      recency.Forget(key);
      used = false;
    } else {
      REQUIRE((choice == 7 ? cache.Add(key, value).ok() != present
                           : cache.Set(key, value).ok()));
      used = true;
    }
    if (used) recency.Use(key);
    // In the second half, another class competes for the pages.
    if (step > kSteps / 2 && step % 16 == 0) {
      REQUIRE(cache.Put(Key('i', intruders++), 3000));
    }
    // The model takes from the cache how many keys there are, but never which.
    if (intruders == 0) {
      recency.KeepNewest(cache.Count("curr_items"));
    } else {
      const std::vector<Statistic> items = *cache.Stats("items");
      recency.KeepNewest(std::stoull(items.front().value));
    }
  }
  CHECK(cache.Count("evictions") > kSteps / 20);
  CHECK(cache.Count("slabs_moved") > 10);
  for (const auto& [key, count] : cache.Listed("k")) REQUIRE(recency.Has(key));
}

TEST_CASE("pages follow a shift from 100 B values to 4,000 B ones") {
  constexpr uint64_t kLimit = Scaled(64);
  constexpr uint64_t kKeys = kLimit * kMiB / 2 / 4000;
  for (const std::string& mode : kEvictingModes) {
    for (const bool popular : {false, true}) {
      TestCache cache(mode + " -m " + std::to_string(kLimit));
      const uint64_t stored = cache.Fill('o', 100);
      if (popular) MakePopular(cache, 'o', stored);

      // Until a window of requests, as long as the working set, hits 95%.
      std::mt19937_64 random(1);
      uint64_t misses = 0;
      uint64_t window_misses = kKeys;
      while (window_misses > kKeys / 20 && misses <= 3 * kKeys) {
        window_misses = 0;
        for (uint64_t i = 0; i < kKeys; ++i) {
          window_misses +=
              cache.Fetch(Key('n', random() % kKeys), 4000) ? 0 : 1;
        }
        misses += window_misses;
      }
      const double ratio = static_cast<double>(misses) / kKeys;
      MESSAGE(mode, ", old items popular: ", popular, ": ", ratio,
              " times the unavoidable misses");
      CHECK(ratio <= 3);
    }
  }
}

TEST_CASE("a class that has just got its first page is not the next to give") {
  for (const std::string& mode : kEvictingModes) {
    TestCache cache(mode + " -m 8");
    cache.Fill('o', 1000);
    constexpr uint64_t kSizes = 20;
    for (uint64_t i = 0; i < kSizes; ++i)
      REQUIRE(cache.Put(Key('n', i), 40 * i));
    CHECK(cache.CountHeld('n', kSizes) == kSizes);
  }
}

TEST_CASE("sessions that are first read much later still hit") {
  for (const size_t old_size : {200, 1000}) {
    TestCache cache("-m 4");
    const uint64_t capacity = TestCache("-m 4").Fill('s', 200);
    MakePopular(cache, 'o', cache.Fill('o', old_size));
    const uint64_t delay = capacity / 3;
    constexpr uint64_t kTurnovers = 6;
    uint64_t hits = 0;  // In the last turnover.
    for (uint64_t i = 0; i < kTurnovers * capacity; ++i) {
      REQUIRE(cache.Put(Key('s', i), 200));
      const bool hit = i >= delay && cache.Holds(Key('s', i - delay));
      if (hit && i >= (kTurnovers - 1) * capacity) ++hits;
    }
    const double ratio = static_cast<double>(hits) / capacity;
    MESSAGE("after popular ", old_size, " B values: hit ratio ", ratio);
    CHECK(ratio > 0.9);
  }
}

// The hit ratio of a hot set that takes a quarter of the cache, while a scan
// writes `scan_ratio` times its bytes between one read of a key and the next.
double HotRatioDuringScan(const std::string& mode, size_t scan_size,
                          uint64_t scan_ratio) {
  TestCache cache(mode + " -m 4");
  constexpr size_t kHotSize = 300;
  constexpr uint64_t kHot = kMiB / kHotSize;
  for (uint64_t i = 0; i < kHot; ++i) cache.Fetch(Key('h', i), kHotSize);
  MakePopular(cache, 'h', kHot);
  constexpr uint64_t kReads = 12 * kHot;
  uint64_t hits = 0;
  uint64_t scanned = 0;
  for (uint64_t i = 0; i < kReads; ++i) {
    hits += cache.Fetch(Key('h', i % kHot), kHotSize) ? 1 : 0;
    while (scanned * scan_size < i * kHotSize * scan_ratio) {
      cache.Fetch(Key('s', scanned++), scan_size);
    }
  }
  const double ratio = static_cast<double>(hits) / kReads;
  MESSAGE(mode, ", scan of ", scan_size, " B values at ", scan_ratio,
          " times the hot bytes: hot hit ratio ", ratio);
  return ratio;
}

TEST_CASE("a hot class survives a scan in another class") {
  for (const std::string& mode : kEvictingModes) {
    CHECK(HotRatioDuringScan(mode, 3000, 1) > 0.99);
  }
}

TEST_CASE("segmented keeps hot items through a scan that defeats lru") {
  CHECK(HotRatioDuringScan("--eviction=lru", 300, 4) < 0.2);
  CHECK(HotRatioDuringScan("--eviction=segmented", 300, 4) > 0.95);

  CHECK(HotRatioDuringScan("--eviction=lru", 3000, 4) < 0.5);
  CHECK(HotRatioDuringScan("--eviction=segmented", 3000, 4) > 0.95);
}

}  // namespace
}  // namespace slabcache::testing
