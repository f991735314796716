// The promises of -M: nothing live is lost, and nothing is refused while there
// is memory to reclaim.
#include <cstdint>
#include <string>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

// A share of what an empty cache holds, which leaves the index some slack.
uint64_t NearlyAll(size_t size) {
  return TestCache("-m 2 -M").Fill('k', size) * 95 / 100;
}

TEST_CASE("a full -M cache refuses a write, says why, and loses nothing") {
  TestCache cache("-m 1 -M");
  const uint64_t stored = cache.Fill('k', 100);
  const Status status = cache.Put("another", 5000);
  CHECK(status == SLABCACHE_NO_MEMORY);
  CHECK(status.message() == "the cache is full, and -M forbids eviction");

  const std::string key = Key('k', 0);
  const std::string large(5000, 'x');
  CHECK(cache.Set(key, large) == SLABCACHE_NO_MEMORY);
  CHECK(cache.Replace(key, large) == SLABCACHE_NO_MEMORY);
  CHECK(cache.CompareAndSwap(key, large, cache.Get(key)->cas) ==
        SLABCACHE_NO_MEMORY);
  CHECK(cache.Append(key, large) == SLABCACHE_NO_MEMORY);
  CHECK(cache.Prepend(key, large) == SLABCACHE_NO_MEMORY);
  CHECK(cache.Put(key, 2 * kMiB) == SLABCACHE_TOO_LARGE);
  CHECK(cache.Touch(key, 1h));
  CHECK(cache.CountHeld('k', stored) == stored);
  CHECK(cache.Get(key)->value.size() == 100);
  CHECK(cache.Count("evictions") == 0);
  CHECK(cache.Count("store_no_memory") == 7);
}

TEST_CASE("a full -M cache overwrites a value with one no larger") {
  for (const Memory memory : {Memory::kPrivate, Memory::kFile}) {
    for (const size_t size : {20, 100, 3000}) {
      CAPTURE(size);
      TestCache cache("-m 1 -M", memory);
      const uint64_t stored = cache.Fill('k', size);
      for (uint64_t i = 0; i < stored; i += 7) {
        const std::string key = Key('k', i);
        for (const size_t smaller : {size, size - 1, size / 2, size_t{0}}) {
          const std::string value = MakeValue(key, i, smaller);
          REQUIRE(cache.Set(key, value) == SLABCACHE_OK);
          REQUIRE(cache.Value(key) == value);
        }
      }
      CHECK(cache.Count("curr_items") == stored);
    }
  }
}

TEST_CASE("memory that -M gets back serves another size in the same call") {
  for (const auto& [before, after] : {std::pair<size_t, size_t>{0, 4000},
                                      {100, 300'000},
                                      {4000, 0},
                                      {300'000, 100}}) {
    for (const std::string_view how : {"delete", "expire", "flush"}) {
      CAPTURE(before);
      CAPTURE(how);
      TestCache cache("-m 2 -M");
      const uint64_t stored = cache.Fill('o', before, 1min);
      if (how == "delete") CHECK(*cache.DeletePrefix("o") == stored);
      if (how == "expire") cache.Advance(1min);
      if (how == "flush") CHECK(cache.FlushAll());
      CHECK(cache.Fill('n', after) >= NearlyAll(after));
    }
  }
}

TEST_CASE("-M packs scattered items to free pages for another size") {
  for (const Memory memory : {Memory::kPrivate, Memory::kFile}) {
    for (const size_t size : {100, 20'000}) {
      CAPTURE(size);
      TestCache cache("-m 2 -M", memory);
      const uint64_t stored = cache.Fill('o', size);
      for (uint64_t i = 1; i < stored; i += 2)
        REQUIRE(cache.Delete(Key('o', i)));
      CHECK(cache.Fill('n', 1000) >= NearlyAll(1000) / 2);
      CHECK(cache.CountHeld('o', stored) == (stored + 1) / 2);
    }
  }
}

TEST_CASE("-M finds one expired item among many live ones") {
  TestCache cache("-m 2 -M");
  const uint64_t stored = cache.Fill('k', 500, 24h);
  for (uint64_t i = 0; i < stored; i += 97) {
    REQUIRE(cache.Touch(Key('k', i), 1ms));
    REQUIRE(cache.Put(Key('n', i), 500) == SLABCACHE_NO_MEMORY);
    cache.Advance(1ms);
    REQUIRE(cache.Put(Key('n', i), 500) == SLABCACHE_OK);
  }
}

TEST_CASE("-M uses a larger free chunk rather than refuse") {
  TestCache cache("-m 1 -M");
  cache.Fill('k', 1000);
  REQUIRE(cache.Put("small", 10) == SLABCACHE_NO_MEMORY);
  REQUIRE(cache.Delete(Key('k', 5)));
  CHECK(cache.Put("small", 10));
  CHECK(cache.Holds("small"));
}

TEST_CASE("-M uses the chunks that other threads freed") {
  TestCache cache("-m 1 -M");
  cache.Fill('k', 1000);
  constexpr int kThreads = 8;
  OnThreads(kThreads,
            [&](int thread) { CHECK(cache.Delete(Key('k', thread))); });
  CHECK(cache.Fill('n', 1000) == kThreads);
}

TEST_CASE("a full -M cache takes a new key for each one deleted") {
  for (const size_t size : {0, 100}) {
    CAPTURE(size);
    TestCache cache("-m 1 -M");
    const uint64_t stored = cache.Fill('k', size);
    uint64_t refused = 0;
    for (uint64_t i = 0; i < stored; ++i) {
      REQUIRE(cache.Delete(Key('k', i)));
      refused += cache.Put(Key('n', i), size) ? 0 : 1;
    }
    CHECK(refused == 0);
  }
}

}  // namespace
}  // namespace slabcache::testing
