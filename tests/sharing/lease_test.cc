// A lease belongs to the caller that took it, and not to a thread.
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/scenario.h"
#include "tests/support/manual_clock.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

uint64_t TakeLease(Cache& cache) {
  const Load load = cache.BeginLoad("row", 1h).value();
  Expect(!load.item, "the key is missing");
  return load.lease;
}

void ExpectLeased(Cache& cache) {
  Expect(cache.BeginLoad("row", 1h).status() == SLABCACHE_BUSY,
         "the lease stands");
}

// A caller counts its miss before it waits.
void AwaitWaiter(const Cache& cache, uint64_t earlier_misses) {
  Await([&] { return *cache.Stat("get_misses") > earlier_misses; },
        "a caller waits");
}

TEST_CASE("a second caller on the same thread waits for the first's value") {
  PlayWithFileAndPrivate([](const std::string& path) {
    Cache cache = Open(path);
    const uint64_t lease = TakeLease(cache);
    const uint64_t misses = *cache.Stat("get_misses");
    std::thread finisher([&] {
      AwaitWaiter(cache, misses);
      Must(cache.FinishLoad("row", "loaded", lease));
    });
    const Result<Load> load = cache.BeginLoad("row", 1h, 1h);
    finisher.join();
    Expect(load && load->item && load->item->value == "loaded",
           "the second caller gets the value");
  });
}

TEST_CASE("a lease outlasts its thread, and another thread may finish it") {
  PlayWithFileAndPrivate([](const std::string& path) {
    Cache cache = Open(path);
    uint64_t lease = 0;
    InThreads(1, [&](int) { lease = TakeLease(cache); });
    ExpectLeased(cache);
    Must(cache.FinishLoad("row", "loaded", lease));
    Expect(cache.Get("row")->value == "loaded", "the value is stored");
  });
}

TEST_CASE("a lease ends when its own handle closes, and no other") {
  Play([](const std::string& path) {
    Cache cache = Open(path);
    std::optional<Cache> holder = Open(path);
    TakeLease(*holder);
    Open(path);
    InProcesses(1, [&](int) { holder.reset(); });
    ExpectLeased(cache);
    holder.reset();
    // A new handle may take the closed one's place, but not its lease.
    const Cache successor = Open(path);
    TakeLease(cache);
  });
}

TEST_CASE("eviction spares a slow loader's stale value, but not a dead one's") {
  for (const bool is_alive : {true, false}) {
    CAPTURE(is_alive);
    const CachePath path;
    ManualClock clock;
    const Attributes attributes = {.ttl = 1s, .stale = 1h};
    Cache cache = path.Open(Small(), &clock);
    REQUIRE(cache.GetOrLoad("row", [] { return "old"; }, attributes));
    clock.Advance(2s);
    std::optional<Cache> loader = path.Open(Small(), &clock);
    REQUIRE(loader->BeginLoad("row", 1s, {}, attributes)->stale);
    if (!is_alive) loader.reset();
    clock.Advance(2s);
    const std::string value(100, 'v');
    for (int i = 0; i < 200'000; ++i) {
      const std::string key = std::to_string(i);
      Must(cache.Set(key, value));
      Must(cache.Get(key).status());
    }
    CHECK(cache.BeginLoad("row", 1s, {}, attributes)->stale.has_value() ==
          is_alive);
  }
}

TEST_CASE("a waiter counts one miss, however often it looks") {
  for (const Duration stale : {0ms, 60'000ms}) {
    Cache cache = Open("");
    TakeLease(cache);
    const slabcache_load_options options = {sizeof options, 1000, 0,
                                            stale.count()};
    void* value = nullptr;
    for (uint64_t lease : {uint64_t{0}, SLABCACHE_AFTER_MISS}) {
      for (int look = 0; look < 3; ++look) {
        REQUIRE(slabcache_load_begin_with_options(cache.handle(), "row", 3,
                                                  &options, &value, nullptr,
                                                  &lease) == SLABCACHE_BUSY);
      }
      CHECK(*cache.Stat("get_misses") ==
            2);  // The loader's, and the first waiter's.
    }
  }
}

TEST_CASE("a waiter counts one miss if the stale value is too old for it") {
  ManualClock clock;
  Cache cache = Cache::Open(Small(), &clock).value();
  const Attributes attributes = {.ttl = 1s, .stale = 1h};
  REQUIRE(cache.GetOrLoad("row", [] { return "old"; }, attributes));
  clock.Advance(1min);
  REQUIRE(cache.BeginLoad("row", 1h, {}, attributes)->stale);
  Must(cache.ResetStats());
  CHECK(cache.BeginLoad("row", 1h, 5ms, {.stale = 1s}).status() ==
        SLABCACHE_BUSY);
  CHECK(*cache.Stat("get_misses") == 1);
}

TEST_CASE("a waiter in another process takes over when the handle closes") {
  Play([](const std::string& path) {
    const Event leased;
    Child waiter([&] {
      leased.Await("the lease is taken");
      Must(Open(path).BeginLoad("row", 1h, 1h).status());
    });
    {
      Cache holder = Open(path);
      TakeLease(holder);
      const uint64_t misses = *holder.Stat("get_misses");
      leased.Announce();
      AwaitWaiter(holder, misses);
    }
    Expect(waiter.Wait() == Child::kSucceeded, "the waiter gets the lease");
  });
}

TEST_CASE("a loader that asks for its own key does not wait") {
  PlayWithFileAndPrivate([](const std::string& path) {
    Cache cache = Open(path);
    auto load = [&](const char* key, auto loader) {
      return cache.GetOrLoad(key, loader, {}, 1h).value().value;
    };
    auto innermost = [] { return "inner"; };
    Expect(load("row", [&] { return load("row", innermost); }) == "inner",
           "it may ask directly");
    auto other = [&] { return load("cell", innermost); };
    Expect(load("cell", [&] { return load("other", other); }) == "inner",
           "it may ask through another key's loader");
  });
}

}  // namespace
}  // namespace slabcache::testing
