// Items in constant use outlive those that are never read, whatever the sizes.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "engine/api/handles.h"
#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

// Draws sizes evenly on a logarithmic scale.
struct SizeRange {
  double least, most;

  size_t operator()(std::mt19937_64& random) const {
    return std::lround(least *
                       std::pow(most / least, (random() >> 11) * 0x1p-53));
  }
};

SizeRange AnyRange(std::mt19937_64& random, uint64_t limit) {
  const double least = SizeRange{1, limit / 64.0}(random);
  return {least, static_cast<double>(SizeRange{least, limit / 16.0}(random))};
}

// Hot items take a quarter of the pages, and more where few classes make for
// loose chunks. With fewer pages than this, what the index and the part-filled
// pages leave may not hold what is written between two reads of a hot item.
constexpr uint64_t kFewestPages = 32;

std::string AnyClasses(std::mt19937_64& random) {
  const double factor = 1.04 + SizeRange{1, 1000}(random) / 1000.0;
  return " -f " + std::to_string(factor) + " -n " +
         std::to_string(SizeRange{24, 200}(random));
}

// lru keeps all that is written between two reads as long as a hot item, so it
// can spare fewer pages for part-filled classes.
std::string AnyOptions(std::mt19937_64& random, uint64_t limit) {
  for (;;) {
    const std::string& mode = kEvictingModes[random() % 2];
    std::string options = mode + " -m " + std::to_string(limit) + "b";
    options += AnyClasses(random);
    options += " --page-size " + std::to_string(4 << random() % 5) + "k";
    const slabcache_settings settings = *TestCache(options).GetSettings();
    const uint64_t pages = limit / settings.page_size;
    if (pages >= uint64_t{3} * settings.class_count ||
        (pages >= kFewestPages && mode == "--eviction=segmented")) {
      return options;
    }
  }
}

// Stores items that are never read.
class Stream {
 public:
  Stream(TestCache& cache, SizeRange sizes) : cache_(cache), sizes_(sizes) {}

  void Write(double bytes) {
    for (owed_ += bytes; owed_ > 0;) {
      const size_t size = sizes_(random_);
      if (!cache_.Put(Key('s', count_++), size)) FAIL("a set is refused");
      owed_ -= static_cast<double>(size + kOverhead);
    }
  }

  static constexpr size_t kOverhead = 48;

 private:
  TestCache& cache_;
  SizeRange sizes_;
  std::mt19937_64 random_{1};
  double owed_ = 0;
  uint64_t count_ = 0;
};

// A quarter of the cache, counting each item as at least the smallest chunk.
std::vector<size_t> HotSizes(const TestCache& cache, std::mt19937_64& random,
                             SizeRange range) {
  const slabcache_settings settings = *cache.GetSettings();
  std::vector<size_t> sizes;
  for (uint64_t bytes = 0;;) {
    const size_t size = range(random);
    bytes +=
        std::max<size_t>(size + Stream::kOverhead, settings.min_chunk_size);
    if (bytes > settings.memory_limit / 4) return sizes;
    sizes.push_back(size);
  }
}

// The misses of hot keys once they are warm. Each is read once while an eighth
// of the cache is overwritten.
uint64_t HotMisses(TestCache& cache, const std::vector<size_t>& hot,
                   SizeRange stream_sizes, int rounds_to_warm = 8) {
  const uint64_t limit = cache.GetSettings()->memory_limit;
  Stream stream(cache, stream_sizes);
  uint64_t misses = 0;
  for (int round = 0; round < rounds_to_warm + 32; ++round) {
    for (size_t i = 0; i < hot.size(); ++i) {
      const bool hit = cache.Fetch(Key('h', i), hot[i]);
      if (!hit && round >= rounds_to_warm) ++misses;
      stream.Write(limit / 8.0 / hot.size());
    }
  }
  CHECK(cache.Count("evictions") > 0);
  return misses;
}

uint64_t ActiveClasses(const TestCache& cache) {
  return std::stoull(cache.Group("slabs")["active_slabs"]);
}

TEST_CASE("a hot quarter of the cache loses nothing to a stream once warm") {
  for (uint64_t seed = 0; seed < Scaled(64); ++seed) {
    std::mt19937_64 random(seed);
    const uint64_t limit = kMiB << random() % 4;
    const std::string options = AnyOptions(random, limit);
    CAPTURE(seed);
    CAPTURE(options);
    TestCache cache(options);
    const auto hot = HotSizes(cache, random, AnyRange(random, limit));
    CHECK(HotMisses(cache, hot, AnyRange(random, limit)) == 0);
  }
}

TEST_CASE("hot items of every size survive in a cache with few pages") {
  for (uint64_t seed = 0; seed < Scaled(64); ++seed) {
    std::mt19937_64 random(seed);
    const uint64_t page_size = 32 * kKiB << random() % 3;
    const uint64_t limit = (kFewestPages + random() % 48) * page_size;
    const std::string options = "-m " + std::to_string(limit) +
                                "b --page-size " + std::to_string(page_size) +
                                "b" + AnyClasses(random);
    CAPTURE(seed);
    CAPTURE(options);
    TestCache cache(options);
    const SizeRange sizes = {8, limit / 32.0};
    CHECK(HotMisses(cache, HotSizes(cache, random, sizes), sizes) == 0);
  }
}

TEST_CASE("a working set of every size fits in fewer pages than classes") {
  for (const std::string& mode : kEvictingModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 64 --page-size 1m");
    REQUIRE(cache.GetSettings()->class_count > 64);
    std::mt19937_64 random(1);
    const auto sizes = HotSizes(cache, random, {8, 200'000});
    for (size_t i = 0; i < sizes.size(); ++i) {
      REQUIRE(cache.Put(Key('k', i), sizes[i]));
    }
    CHECK(cache.CountHeld('k', sizes.size()) == sizes.size());
  }
}

TEST_CASE("a few sizes have their best classes however few the pages") {
  for (size_t size = 100; size < 8000; size += size / 8) {
    CAPTURE(size);
    // A cache that may not evict always prefers the best class.
    std::set<std::string> statistics[2];
    for (const bool evicts : {false, true}) {
      TestCache cache(std::string("-m 4 --page-size 64k") +
                      (evicts ? "" : " -M"));
      for (size_t i = 1; i <= 4; ++i) REQUIRE(cache.Put(Key('k', i), size / i));
      for (const auto& [name, value] : cache.Group("slabs")) {
        statistics[evicts ? 1 : 0].insert(name);
      }
    }
    CHECK(statistics[0] == statistics[1]);
  }
}

TEST_CASE("threads store every legal size however few the pages") {
  for (const std::string& mode : kEvictingModes) {
    for (const std::string page_size : {"128k", "64k", "16k"}) {
      CAPTURE(mode);
      CAPTURE(page_size);
      TestCache cache(mode + " -m 1 --page-size " + page_size);
      const SizeRange sizes = {
          1, static_cast<double>(cache.GetSettings()->max_value_size)};
      OnThreads(4, [&](int thread) {
        std::mt19937_64 random(thread);
        for (uint64_t i = 0; i < Scaled(2000); ++i) {
          CHECK(cache.Put(Key('k', random() % 100), sizes(random)));
        }
      });
    }
  }
}

TEST_CASE(
    "a cache that shrinks to fewer pages than classes keeps its hot items") {
  for (const std::string& mode : kEvictingModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 64 --page-size 128k -f 1.06");
    std::mt19937_64 random(1);
    const SizeRange sizes = {8, 40'000};
    std::vector<size_t> hot = HotSizes(cache, random, sizes);
    hot.resize(hot.size() / 10);
    CHECK(HotMisses(cache, hot, sizes) == 0);
    const uint64_t token = cache.Get(Key('h', 0))->cas;
    // lru keeps the latest, and segmented what was read most.
    REQUIRE(cache.CountHeld('h', hot.size()) == hot.size());
    REQUIRE(ActiveClasses(cache) > 64);

    const uint64_t stores = cache.Count("total_items");
    REQUIRE(cache.Resize(8 * kMiB));
    CHECK(ActiveClasses(cache) <= 32);
    CHECK(cache.Count("total_items") == stores);
    const uint64_t kept = cache.Count("bytes");
    CHECK(cache.CountHeld('h', hot.size()) == hot.size());
    CHECK(cache.Get(Key('h', 0))->cas == token);
    CHECK(HotMisses(cache, hot, sizes, /*rounds_to_warm=*/0) == 0);
    CHECK(kept > cache.Count("bytes") * 0.8);
  }
}

TEST_CASE(
    "a shrink that is given up leaves the cache with all of its classes") {
  TestCache cache("-m 8");
  cache.Fill('a', 1000);
  internal::FindHandle(cache.handle())->core().policy.PlanToShrink(6);
  Stream(cache, {20, 2000}).Write(8 * kMiB);
  CHECK(cache.Count("bytes") > 6 * kMiB);
}

TEST_CASE("counters in a class that allocates nothing are not evicted") {
  for (const std::string& mode : kEvictingModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 2");
    constexpr uint64_t kCounters = 100;
    for (uint64_t i = 0; i < kCounters; ++i)
      REQUIRE(cache.Set(Key('c', i), "0"));
    Stream stream(cache, {500, 500});
    // Twenty turnovers.
    for (uint64_t i = 0; i < 40 * kMiB / 500; ++i) {
      stream.Write(500);
      if (!cache.Increment(Key('c', i % kCounters))) FAIL("lost at step ", i);
    }
  }
}

TEST_CASE(
    "large values in use are kept beside small items that are in use too") {
  TestCache cache("-m 8");
  std::mt19937_64 random(1);
  // Popular small keys with a long tail, which gives their class a high weight.
  auto miss_small = [&](uint64_t bytes) {
    for (uint64_t misses = 0; misses < bytes / 100;) {
      misses += cache.Fetch(Key('s', SizeRange{1, 1e7}(random)), 60) ? 0 : 1;
    }
  };
  miss_small(16 * kMiB);
  constexpr uint64_t kLarge = 4;
  uint64_t misses = 0;
  for (uint64_t i = 0; i < Scaled(3200); ++i) {
    const bool hit = cache.Fetch(Key('l', i % kLarge), 20'000);
    if (!hit && i >= 4 * kLarge) ++misses;
    miss_small(8 * kKiB);
  }
  CHECK(misses == 0);
}

TEST_CASE("no write evicts the item that it is updating") {
  const std::pair<const char*, Status (*)(Cache&, const Item&)> kUpdates[] = {
      {"cas",
       [](Cache& cache, const Item& old) {
         return cache.CompareAndSwap("key", old.value + " ", old.cas);
       }},
      {"replace",
       [](Cache& cache, const Item& old) {
         return cache.Replace("key", old.value + " ");
       }},
      {"append",
       [](Cache& cache, const Item&) { return cache.Append("key", " "); }},
      {"prepend",
       [](Cache& cache, const Item&) { return cache.Prepend("key", " "); }},
  };
  for (const std::string& mode : kEvictingModes) {
    // At the largest size, the old value and the new do not fit together.
    for (const size_t size : {19, 4060, 100'000, 512 * 1024 - 20}) {
      TestCache cache(mode + " -m 1");
      Stream stream(cache, {200, 200});
      for (const auto& [name, update] : kUpdates) {
        CAPTURE(mode);
        CAPTURE(size);
        const std::string operation = name;
        CAPTURE(operation);
        stream.Write(2 * kMiB);
        REQUIRE(cache.Set("key", std::string(size, 'v')));
        for (size_t more = 1; more <= 20; ++more) {
          REQUIRE(update(cache, *cache.Get("key")) == SLABCACHE_OK);
          REQUIRE(cache.Get("key")->value.size() == size + more);
          stream.Write(kKiB);
        }
      }
    }
  }
}

TEST_CASE("no write evicts the tags of the item that it is updating") {
  for (const std::string& mode : kEvictingModes) {
    for (const size_t size : {100, 100'000, 500'000}) {
      CAPTURE(mode);
      CAPTURE(size);
      TestCache cache(mode + " -m 1");
      const std::string value(size, 'v'), more(8000, '+');
      REQUIRE(cache.Set("key", value, {.tags = {"first"}}));
      for (uint64_t i = 0; cache.Count("slab_global_page_pool") > 1; ++i) {
        REQUIRE(cache.Put(Key('k', i), 3000));
      }
      REQUIRE(
          cache.Replace("key", value + more, {.tags = {"first", "second"}}));
      REQUIRE(cache.Prepend("key", more));
      REQUIRE(cache.Append("key", more));
      CHECK((cache.Value("key") == more + value + more + more));
    }
  }
}

TEST_CASE("with lru, the only item of a class is saved by one read") {
  TestCache cache("--eviction=lru -m 1");
  REQUIRE(cache.Set("key", "value"));
  for (uint64_t i = 0; i < 20; ++i) {
    REQUIRE(cache.Get("key"));
    REQUIRE(cache.Put(Key('k', i), 300'000));
  }
}

TEST_CASE("threads that update one large value evict room for one copy") {
  for (const std::string& mode : kEvictingModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 16 -I 8m");
    const uint64_t filled = cache.Fill('f', 200);
    const size_t size = 4 * kMiB;
    REQUIRE(cache.Set("key", std::string(size, 'v')));
    OnThreads(8, [&](int) {
      for (int i = 0; i < 4; ++i) CHECK(cache.Append("key", " "));
    });
    CHECK(cache.Value("key").size() == size + 32);
    CHECK(cache.Count("curr_items") > filled / 3);
  }
}

TEST_CASE("an increment of the oldest item evicts another") {
  for (const std::string& mode : kEvictingModes) {
    TestCache cache(mode + " -m 1");
    REQUIRE(cache.Set("count", "41" + std::string(3000, ' ')));
    // The result needs a page for a class that has none.
    for (uint64_t i = 0; cache.Count("slab_global_page_pool") > 1; ++i) {
      REQUIRE(cache.Put(Key('k', i), 3000));
    }
    REQUIRE(cache.Count("evictions") == 0);
    CHECK(*cache.Increment("count") == 42);
    CHECK(cache.Count("evictions") > 0);
  }
}

}  // namespace
}  // namespace slabcache::testing
