// Changing the memory limit, as one process sees it.
#include <atomic>
#include <cmath>
#include <cstdint>
#include <map>
#include <random>
#include <string>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

template <typename Test>
void ForEachKindOfCache(const std::string& options, Test test) {
  for (const std::string& mode : kModes) {
    for (const Memory memory : {Memory::kPrivate, Memory::kFile}) {
      CAPTURE(mode);
      CAPTURE(memory);
      TestCache cache(mode + " " + options, memory);
      test(cache, /*evicts=*/mode != "-M");
    }
  }
}

TEST_CASE("growing keeps every item, and the new memory is used") {
  ForEachKindOfCache("-m 2", [](TestCache& cache, bool) {
    REQUIRE(cache.Set("timed", "first", {.flags = 1}));
    const uint64_t filled = cache.Fill('a', 200);
    REQUIRE(cache.Set("timed", "value", {.ttl = 1h, .flags = 7}));
    const uint64_t token = cache.Get("timed")->cas;
    const std::map<std::string, int> before = cache.Listed();
    const uint64_t sets = cache.Count("cmd_set");

    REQUIRE(cache.Resize(8 * kMiB));
    CHECK(cache.Count("limit_maxbytes") == 8 * kMiB);
    CHECK(cache.Count("cmd_set") == sets);
    CHECK(cache.Listed() == before);
    CHECK(cache.Get("timed")->ttl == 1h);
    CHECK(cache.Get("timed")->flags == 7);
    CHECK(cache.Get("timed")->cas == token);
    CHECK(cache.Fill('b', 200) > filled * 29 / 10);
  });
}

TEST_CASE("a cache that was resized holds about as much as a new one") {
  const uint64_t fresh = TestCache("-M -m 16").Fill('k', 200);
  for (const std::string start : {"-M -m 1", "-M -m 15", "-M -m 64"}) {
    CAPTURE(start);
    TestCache cache(start);
    // Small steps must not add up to a loss.
    for (uint64_t limit = 2 * kMiB; limit <= 16 * kMiB; limit += kMiB / 16) {
      REQUIRE(cache.Resize(limit));
    }
    const uint64_t held = cache.Fill('k', 200);
    CHECK(held > fresh * 0.95);
    CHECK(held < fresh * 1.02);
  }
}

TEST_CASE("shrinking keeps the items in use, wherever they lie") {
  for (const std::string& mode : kEvictingModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 16");
    auto size_of = [](uint64_t i) {
      return i % 500 == 0 ? 40'000 : 50 << i % 5;
    };
    uint64_t count = 0;
    for (; cache.Count("slab_global_page_pool") > 8; ++count) {
      REQUIRE(cache.Put(Key('k', count), size_of(count)));
    }
    constexpr uint64_t kStride = 23;
    auto count_hot = [&] {
      uint64_t held = 0;
      for (uint64_t i = 0; i < count; i += kStride)
        held += cache.Holds(Key('k', i));
      return held;
    };
    const uint64_t hot = count_hot();
    REQUIRE(count_hot() == hot);
    REQUIRE(cache.Resize(4 * kMiB));
    CHECK(count_hot() == hot);
    CHECK(cache.Count("bytes") > 3 * kMiB);
    CHECK(cache.Count("bytes") < 4 * kMiB);
  }
}

TEST_CASE("with -M, shrinking keeps every item or is refused") {
  TestCache cache("-M -m 8", Memory::kFile);
  const uint64_t filled = cache.Fill('k', 300);
  CHECK(cache.Resize(4 * kMiB) == SLABCACHE_NO_MEMORY);
  CHECK(cache.Count("limit_maxbytes") == 8 * kMiB);
  CHECK(cache.CountHeld('k', filled) == filled);

  // A third are left, in every page. The expired ones count for nothing.
  for (uint64_t i = 0; i < filled; ++i) {
    if (i % 3 == 1) REQUIRE(cache.Delete(Key('k', i)));
    if (i % 3 == 2) REQUIRE(cache.Touch(Key('k', i), 1s));
  }
  cache.Advance(1s);
  // It comes ever closer, until it is refused.
  uint64_t limit = 4 * kMiB;
  while (cache.Resize(limit)) limit -= 16 * kKiB;
  CHECK(limit < 3 * kMiB);
  CHECK(cache.Count("limit_maxbytes") == limit + 16 * kKiB);
  CHECK(cache.CountHeld('k', filled) == (filled + 2) / 3);
}

TEST_CASE("the largest value follows the limit, unless it was chosen") {
  TestCache usual("-m 1");
  REQUIRE(usual.Resize(8 * kMiB));
  CHECK(usual.Put("large", kMiB));
  REQUIRE(usual.Resize(kMiB));
  CHECK(usual.Put("large", kMiB) == SLABCACHE_TOO_LARGE);
  CHECK(usual.Put("large", usual.Setting("item_size_max")));

  TestCache chosen("-m 16 -I 6m");
  REQUIRE(chosen.Resize(4 * kMiB));
  CHECK(chosen.Setting("item_size_max") == 2 * kMiB);
  REQUIRE(chosen.Resize(32 * kMiB));
  CHECK(chosen.Setting("item_size_max") == 6 * kMiB);
}

TEST_CASE("a limit that cannot be had is refused, with the range that can") {
  TestCache cache("-m 64 --page-size 1m");
  REQUIRE(cache.Put("key", 100));
  for (const auto& [limit, words] : {std::pair{uint64_t{0}, "1 MiB to 32 GiB"},
                                     {UINT64_MAX, "1 MiB to 32 GiB"},
                                     {2 * kMiB, "at least 5 MiB"}}) {
    const Status status = cache.Resize(limit);
    CHECK(status == SLABCACHE_INVALID_ARGUMENT);
    CHECK_MESSAGE(status.message().find(words) != std::string::npos, status);
  }
  CHECK(cache.Resize(5 * kMiB));
  CHECK(cache.Holds("key"));
}

TEST_CASE("any series of writes and resizes leaves a sound cache") {
  uint64_t seed = 0;
  ForEachKindOfCache("-m 2", [&seed](TestCache& cache, bool evicts) {
    std::mt19937_64 random(++seed);
    std::map<std::string, size_t> stored;
    for (uint64_t round = 0; round < Scaled(24); ++round) {
      const double largest = 30 << random() % 11;
      for (size_t bytes = 0; bytes < kMiB;) {
        const std::string key = Key('k', random() % 30'000);
        const size_t size = std::pow(largest, (random() >> 11) * 0x1p-53);
        if (random() % 3 == 0) {
          cache.Delete(key);
          stored.erase(key);
        } else if (cache.Put(key, size)) {
          stored[key] = size;
        }
        bytes += size + 64;
      }
      const Status status =
          cache.Resize(kMiB + random() % (round * kMiB / 3 + 1));
      CHECK((status || (!evicts && status == SLABCACHE_NO_MEMORY)));
      REQUIRE(cache.Check() == SLABCACHE_OK);
      for (const auto& [key, size] : stored) {
        const Result<Item> item = cache.Get(key);
        if (item ? item->value != MakeValue(key, 0, size) : !evicts) {
          FAIL("a wrong result for ", key);
        }
      }
    }
  });
}

TEST_CASE("threads lose no increment, and miss no key, while it is resized") {
  for (const Memory memory : {Memory::kPrivate, Memory::kFile}) {
    TestCache cache("-M -m 2", memory);
    constexpr uint64_t kKeys = 2000;
    for (uint64_t i = 0; i < kKeys; ++i)
      REQUIRE(cache.Put(Key('k', i), i % 700));
    REQUIRE(cache.Set("count", "0"));
    std::atomic<bool> is_done = false;
    std::atomic<uint64_t> increments = 0;
    OnThreads(3, [&](int thread) {
      for (uint64_t step = 1; thread == 0 && step <= 12; ++step) {
        CHECK(cache.Resize(2 * kMiB + step % 2 * step * kMiB / 2));
      }
      if (thread == 0) is_done = true;
      for (uint64_t i = 0; !is_done; ++i, ++increments) {
        const std::string key = Key('k', i % kKeys);
        if (!cache.Holds(key) || !cache.Put(key, (i + thread) % 700) ||
            !cache.Increment("count")) {
          FAIL_CHECK("a call failed");
        }
      }
    });
    CHECK(cache.Value("count") == std::to_string(increments));
  }
}

TEST_CASE("writers cannot keep a shrink from ending") {
  TestCache cache("-m 64 --page-size 128k");
  std::atomic<bool> is_done = false;
  OnThreads(2, [&](int thread) {
    std::mt19937_64 random(1);
    for (uint64_t i = 0; !is_done; ++i) {
      if (!cache.Put(Key('a' + thread, i), 200 + random() % 600)) FAIL_CHECK(i);
      if (thread != 0 || i < 50'000) continue;
      CHECK(cache.Resize(8 * kMiB));
      is_done = true;
    }
  });
}

TEST_CASE("a listing and a load carry on after the cache has grown") {
  ForEachKindOfCache("-m 1", [](TestCache& cache, bool) {
    for (uint64_t i = 0; i < 1000; ++i) REQUIRE(cache.Put(Key('k', i), 10));
    uint64_t listed = 0;
    CHECK(cache.ForEachKey("", [&](const KeyInfo&) {
      if (++listed == 500) CHECK(cache.Resize(2 * kMiB));
    }));
    CHECK(listed == 1000);

    int loads = 0;
    CHECK(cache.GetOrLoad("row", [&] {
      CHECK(cache.Resize(4 * kMiB));
      return std::to_string(++loads);
    }));
    CHECK(cache.Value("row") == "1");
  });
}

}  // namespace
}  // namespace slabcache::testing
