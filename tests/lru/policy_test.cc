// Which items each policy keeps, and which class gets the pages.
#include <algorithm>
#include <barrier>
#include <cmath>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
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

TEST_CASE("lru's order is exact across threads that take turns") {
  TestCache cache("-m 1 --eviction=lru");
  constexpr size_t kSize = 5000;
  const uint64_t stored = cache.Fill('k', kSize);
  Recency recency;
  for (uint64_t i = 0; i < stored; ++i) {
    if (cache.Holds(Key('k', i))) recency.Use(Key('k', i));
  }
  std::mt19937_64 random(1);
  std::mutex mutex;
  for (uint64_t round = 0; round < 10; ++round) {
    std::barrier together(8);
    OnThreads(8, [&](int) {
      for (int step = 0; step < 30; ++step) {
        together.arrive_and_wait();
        const std::lock_guard lock(mutex);
        const std::string key = Key('k', random() % stored);
        if (cache.Holds(key)) recency.Use(key);
      }
    });
    for (uint64_t i = 0; i < stored / 16; ++i) {
      REQUIRE(cache.Put(Key('n', round * stored + i), kSize));
      recency.Use(Key('n', round * stored + i));
      recency.KeepNewest(cache.Count("curr_items"));
    }
    for (const auto& [key, count] : cache.Listed()) REQUIRE(recency.Has(key));
  }
}

TEST_CASE("lru loses no hit, however many threads make them") {
  // There are far more threads than rows, and each ends with hits still queued.
  constexpr int kThreads = 200;
  constexpr int kKeysEach = 150;
  TestCache cache("-m 8 --eviction=lru");
  const uint64_t stored = cache.Fill('k', 60);
  const uint64_t first = stored / 16;
  REQUIRE(first + kThreads * kKeysEach < stored / 2);
  OnThreads(kThreads, [&](int thread) {
    for (int i = 0; i < kKeysEach; ++i)
      CHECK(cache.Holds(Key('k', first + thread * kKeysEach + i)));
  });
  for (uint64_t i = 0; i < stored / 2; ++i) REQUIRE(cache.Put(Key('n', i), 60));
  const std::map<std::string, int> held = cache.Listed("k");
  for (int i = 0; i < kThreads * kKeysEach; ++i)
    REQUIRE(held.contains(Key('k', first + i)));
  CHECK(!held.contains(Key('k', first + kThreads * kKeysEach)));
}

TEST_CASE("a class's first set does not wait for a large page to empty") {
  for (const std::string& mode : kEvictingModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 40 --page-size 128k");
    const uint64_t stored = cache.Fill('s', 100);
    auto work = [&] {
      return cache.Count("evictions") + cache.Count("slab_reassign_rescues");
    };
    // Some items of every page stay, so that no page empties by itself.
    for (int pass = 0; pass < 2; ++pass) {
      for (uint64_t i = 0; i < stored; i += 3) cache.Holds(Key('s', i));
    }
    uint64_t written = 0;
    for (size_t size = 500; size < 8000; size = size * 3 / 2) {
      const uint64_t before = work();
      REQUIRE(cache.Put(Key('l', size), size));
      // To empty a page is to evict 1,000 items, and move a third as many.
      CHECK(work() - before < 900);
      for (int i = 0; i < 4000; ++i)
        REQUIRE(cache.Put(Key('n', written++), 100));
    }
    CHECK(cache.Count("slab_reassign_rescues") > 1000);
  }
}

TEST_CASE("lru still knows the oldest items after the cache has shrunk") {
  TestCache cache("-m 16 --eviction=lru");
  REQUIRE(cache.Resize(2 * kMiB));
  // Items that expire make time pass with no eviction. The old ones then have
  // ages all round the policy's short clock.
  for (uint64_t i = 0; i < 12 * 2 * kMiB / 4096; ++i) {
    if (i % 16 == 0) REQUIRE(cache.Put(Key('o', i), 1000));
    REQUIRE(cache.Put(Key('t', i), 4000, 1ms));
    cache.Advance(1ms);
  }
  for (uint64_t i = 0; i < 3 * kMiB / 500; ++i)
    REQUIRE(cache.Put(Key('n', i), 500));
  CHECK(cache.Listed("o").size() < 20);
}

TEST_CASE("lru evicts nothing while another class holds a far older item") {
  TestCache cache("-m 2 --eviction=lru");
  std::mt19937_64 random(1);
  std::unordered_map<std::string, uint64_t> used_at;
  constexpr uint64_t kSteps = Scaled(160'000);
  for (uint64_t step = 1; step <= kSteps; ++step) {
    // Five classes, whose shares of the requests keep changing.
    const uint64_t family = (random() % 5 * (random() % 2) + step / 9000) % 5;
    const std::string key = Key('a' + family, random() % 3000);
    cache.Fetch(key, 150 << family);
    used_at[key] = step;
    if (step % 1000 != 0) continue;

    const std::map<std::string, int> held = cache.Listed();
    uint64_t oldest_held = 0;
    uint64_t youngest_evicted = UINT64_MAX / 2;
    std::erase_if(used_at, [&](const auto& use) {
      const uint64_t age = step - use.second;
      const bool is_held = held.contains(use.first);
      if (is_held) oldest_held = std::max(oldest_held, age);
      if (!is_held) youngest_evicted = std::min(youngest_evicted, age);
      return !is_held;
    });
    REQUIRE(oldest_held < 2 * youngest_evicted);
  }
  CHECK(cache.Count("evictions") > kSteps / 4);
}

TEST_CASE("lru knows an item to be old however long it has gone unused") {
  // Each count of turnovers leaves the policy's short clock in another place.
  for (const uint64_t turnovers : {2, 8, 16, 17}) {
    CAPTURE(turnovers);
    TestCache cache("-m 1 --eviction=lru");
    for (uint64_t i = 0; i < 200; ++i) REQUIRE(cache.Put(Key('o', i), 1000));
    // Items that expire make time pass with no eviction.
    for (uint64_t i = 0; i < turnovers * kMiB / 4096; ++i) {
      REQUIRE(cache.Put(Key('t', i), 4000, 1ms));
      cache.Advance(1ms);
    }
    REQUIRE(cache.Count("evictions") == 0);
    constexpr uint64_t kNew = 2200;
    for (uint64_t i = 0; i < kNew; ++i) REQUIRE(cache.Put(Key('n', i), 320));
    CHECK(cache.Count("evictions") > 0);
    CHECK(cache.CountHeld('n', kNew) == kNew);
  }
}

TEST_CASE("small items stay longer than large ones that are read as often") {
  TestCache cache("-m 4");
  std::mt19937_64 random(1);
  // The small ones would take half of the cache, and the large ones ten times
  // it.
  constexpr uint64_t kKeys = 16'000;
  uint64_t small_hits = 0;
  for (uint64_t i = 0; i < 12 * kKeys; ++i) {
    const bool hit = cache.Fetch(Key('s', random() % kKeys), 100);
    if (hit && i >= 11 * kKeys) ++small_hits;
    cache.Fetch(Key('l', random() % kKeys), 2600);
  }
  CHECK(small_hits > 0.9 * kKeys);
}

TEST_CASE("the smallest cache holds a working set of widely mixed sizes") {
  TestCache cache("-m 1");
  std::mt19937_64 random(1);
  std::vector<size_t> sizes;
  for (uint64_t bytes = 0; bytes < 0.7 * kMiB; bytes += 12 + sizes.back()) {
    sizes.push_back(20 * std::pow(1000, (random() >> 11) * 0x1p-53));
  }
  constexpr uint64_t kReads = 10'000;
  uint64_t hits = 0;
  for (uint64_t i = 0; i < 2 * kReads; ++i) {
    const uint64_t number = random() % sizes.size();
    if (cache.Fetch(Key('k', number), sizes[number]) && i >= kReads) ++hits;
  }
  CHECK(hits > 0.9 * kReads);
}

TEST_CASE("pages follow a shift from 100 B values to 4,000 B ones") {
  constexpr uint64_t kLimit = Scaled(64);
  constexpr uint64_t kKeys = kLimit * kMiB / 2 / 4000;
  for (const std::string& mode : kEvictingModes) {
    for (const std::string past : {"unread", "popular", "long in demand"}) {
      TestCache cache(mode + " -m " + std::to_string(kLimit));
      const uint64_t stored = cache.Fill('o', 100);
      if (past != "unread") MakePopular(cache, 'o', stored);
      // More keys than fit, so that their class has its full weight.
      std::mt19937_64 random(1);
      for (uint64_t i = 0; past == "long in demand" && i < 6 * stored; ++i) {
        cache.Fetch(Key('o', random() % (stored + stored / 8)), 100);
      }

      // Until a window of requests, as long as the working set, hits 95%.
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
      MESSAGE(mode, ", old items ", past, ": ", ratio,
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

TEST_CASE("sessions that are read twice do not crowd out the unread ones") {
  const uint64_t capacity = TestCache("-m 4").Fill('s', 200);
  const uint64_t delay = capacity / 3;
  for (const uint64_t second_delay : {delay + 50, capacity / 2}) {
    TestCache cache("-m 4");
    MakePopular(cache, 'o', cache.Fill('o', 200));
    constexpr uint64_t kWarmUp = 5;
    constexpr uint64_t kTurnovers = 8;
    uint64_t hits = 0;  // Of first reads.
    for (uint64_t i = 0; i < (kWarmUp + kTurnovers) * capacity; ++i) {
      REQUIRE(cache.Put(Key('s', i), 200));
      if (i >= second_delay) cache.Holds(Key('s', i - second_delay));
      const bool hit = i >= delay && cache.Holds(Key('s', i - delay));
      if (hit && i >= kWarmUp * capacity) ++hits;
    }
    const double ratio = static_cast<double>(hits) / (kTurnovers * capacity);
    MESSAGE("read again after ", second_delay, " sets: hit ratio ", ratio);
    CHECK(ratio > 0.72);
  }
}

// The miss ratio when each new item is followed by three cache-aside reads of
// recent ones. Their ages are exponential, with a mean of `mean_age` times the
// capacity.
double MissRatioOfLatest(const std::string& mode, double mean_age) {
  const std::string options = mode + " -m 2";
  const uint64_t capacity = TestCache(options).Fill('k', 200);
  TestCache cache(options);
  std::mt19937_64 random(1);
  constexpr uint64_t kReadsPerItem = 3;
  constexpr uint64_t kTurnovers = 4;  // To warm up, and again to measure.
  uint64_t misses = 0;
  for (uint64_t i = 0; i < 2 * kTurnovers * capacity; ++i) {
    REQUIRE(cache.Put(Key('k', i), 200));
    for (uint64_t read = 0; read < kReadsPerItem; ++read) {
      const auto age = static_cast<uint64_t>(
          -std::log1p(-0x1p-53 * (random() >> 11)) * mean_age * capacity);
      const bool missed = age <= i && !cache.Fetch(Key('k', i - age), 200);
      if (missed && i >= kTurnovers * capacity) ++misses;
    }
  }
  return static_cast<double>(misses) / (kReadsPerItem * kTurnovers * capacity);
}

TEST_CASE("segmented is close to lru when the latest items are read most") {
  for (const double mean_age : {0.2, 0.3, 0.5, 1.0}) {
    const double lru = MissRatioOfLatest("--eviction=lru", mean_age);
    const double segmented =
        MissRatioOfLatest("--eviction=segmented", mean_age);
    MESSAGE("mean age ", mean_age, ": miss ratio ", segmented, ", lru ", lru);
    CHECK(segmented < lru + 0.03);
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

TEST_CASE(
    "sessions of any size wait for their read beside cache-aside traffic") {
  for (const auto& [row_size, session_size] :
       {std::pair{100, 2000}, {1000, 20}, {5000, 200}}) {
    CAPTURE(session_size);
    TestCache cache("-m 8");
    std::mt19937_64 random(1);
    std::uniform_real_distribution<double> exponent;
    auto load_rows = [&, size = row_size](uint64_t bytes) {
      for (uint64_t loaded = 0; loaded < bytes;) {
        const auto row = static_cast<uint64_t>(std::pow(1e8, exponent(random)));
        if (!cache.Fetch(Key('r', row), size)) loaded += size + 28;
      }
    };
    load_rows(16 * kMiB);
    constexpr uint64_t kSessions = 100;
    for (uint64_t i = 0; i < kSessions; ++i)
      REQUIRE(cache.Put(Key('s', i), session_size));
    load_rows(8 * kMiB / 10);
    CHECK(cache.CountHeld('s', kSessions) == kSessions);
  }
}

TEST_CASE("loading on a miss gives the hit ratio that setting does") {
  auto hit_ratio = [](const std::string& mode, bool loads) {
    TestCache cache("-m 4 " + mode);
    std::mt19937_64 random(1);
    std::uniform_real_distribution<double> exponent;
    const std::string filler(20'000, 'v');
    for (int i = 0; i < 100'000; ++i) {
      const auto row = static_cast<uint64_t>(std::pow(3e4, exponent(random)));
      const std::string_view value(filler.data(),
                                   row % 7 == 0 ? 20'000 : 8 + row % 300);
      if (loads) {
        REQUIRE(cache.GetOrLoad(Key('r', row), [&] { return value; }));
      } else {
        cache.Fetch(Key('r', row), value.size());
      }
    }
    return static_cast<double>(*cache.Stat("get_hits")) /
           *cache.Stat("cmd_get");
  };
  for (const std::string& mode : kEvictingModes) {
    CAPTURE(mode);
    CHECK(std::abs(hit_ratio(mode, true) - hit_ratio(mode, false)) < 0.015);
  }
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
