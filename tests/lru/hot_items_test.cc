// Items in constant use outlive those that are never read, whatever the sizes.
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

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

// Each class in use takes a page, so the pages must outnumber the classes.
std::string AnyOptions(std::mt19937_64& random, uint64_t limit) {
  for (;;) {
    const std::string options =
        kEvictingModes[random() % 2] + " -m " + std::to_string(limit) +
        "b -f " + std::to_string(1.04 + SizeRange{1, 1000}(random) / 1000.0) +
        " -n " + std::to_string(SizeRange{24, 200}(random)) + " --page-size " +
        std::to_string(4 << random() % 5) + "k";
    const slabcache_settings settings = *TestCache(options).GetSettings();
    if (limit / settings.page_size >= uint64_t{3} * settings.class_count)
      return options;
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

TEST_CASE("a hot quarter of the cache loses nothing to a stream once warm") {
  for (uint64_t seed = 0; seed < Scaled(64); ++seed) {
    std::mt19937_64 random(seed);
    const uint64_t limit = kMiB << random() % 4;
    const std::string options = AnyOptions(random, limit);
    CAPTURE(seed);
    CAPTURE(options);
    TestCache cache(options);

    const SizeRange hot_sizes = AnyRange(random, limit);
    std::vector<size_t> hot;
    for (uint64_t bytes = 0;;) {
      const size_t size = hot_sizes(random);
      if ((bytes += size + Stream::kOverhead) > limit / 4) break;
      hot.push_back(size);
    }
    // Each hot key is read once while an eighth of the cache is overwritten.
    constexpr int kRoundsToWarm = 8;
    Stream stream(cache, AnyRange(random, limit));
    uint64_t lost = 0;
    for (int round = 0; round < 40; ++round) {
      for (size_t i = 0; i < hot.size(); ++i) {
        const bool hit = cache.Fetch(Key('h', i), hot[i]);
        if (!hit && round >= kRoundsToWarm) ++lost;
        stream.Write(limit / 8.0 / hot.size());
      }
    }
    CHECK(lost == 0);
    CHECK(cache.Count("evictions") > 0);
  }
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
