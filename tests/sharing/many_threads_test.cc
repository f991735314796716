// Far more threads than cores, or than any table in the cache has rows.
#include <atomic>
#include <cstdint>
#include <latch>
#include <random>
#include <string>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/scenario.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

constexpr int kThreads = 500;
constexpr int kGetsEach = 40;

// Gets random keys, and sets those that are missing. Returns how many were.
uint64_t CacheAside(Cache& cache, int seed) {
  std::minstd_rand random(seed);
  uint64_t misses = 0;
  for (int i = 0; i < kGetsEach; ++i) {
    const uint64_t number = random() % 4000;
    const std::string key = std::to_string(number);
    const Result<Item> item = cache.Get(key);
    if (item.status() == SLABCACHE_NOT_FOUND) {
      ++misses;
      Must(cache.Set(key, MakeValue(key, number, 16 + number % 1000)));
    } else {
      Expect(VersionOf(key, item->value) == number, "no value is torn");
    }
  }
  return misses;
}

TEST_CASE("500 threads of cache-aside work are counted exactly") {
  PlayWithFileAndPrivate([](const std::string& path) {
    Cache cache = Open(path);
    std::atomic<uint64_t> misses = 0;
    std::latch halfway(kThreads);
    InThreads(kThreads, [&](int thread) {
      // Every thread has used the cache before any can exit.
      misses += CacheAside(cache, 1 + thread);
      halfway.arrive_and_wait();
      if (thread % 50 == 0) Must(cache.Stats().status());
      misses += CacheAside(cache, 1 + kThreads + thread);
    });
    constexpr uint64_t kGets = uint64_t{2} * kThreads * kGetsEach;
    Expect(*cache.Stat("get_hits") == kGets - misses, "every hit is counted");
    Expect(*cache.Stat("get_misses") == misses, "every miss is counted");
    Expect(*cache.Stat("cmd_set") == misses, "every set is counted");
    Expect(*cache.Stat("evictions") > 0, "the cache was full");
    Expect(*cache.Stat("curr_items") == ContentsOf(cache).size(),
           "every item is counted");
    ExpectNoRecovery(cache);
  });
}

}  // namespace
}  // namespace slabcache::testing
