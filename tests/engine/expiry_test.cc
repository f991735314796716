// TTLs and flushes, on a clock that the test moves.
#include <chrono>
#include <cstdint>
#include <string>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

using std::chrono::days;
using std::chrono::years;

TEST_CASE("an item lasts exactly its TTL") {
  for (const std::string& mode : kModes) {
    TestCache cache(mode + " -m 1");
    for (const Duration ttl : std::initializer_list<Duration>{
             1ms, 500ms, days(31), 0x80000000s, 0x100000064ms}) {
      CAPTURE(ttl.count());
      REQUIRE(cache.Put("key", 20, ttl));
      CHECK(cache.Get("key")->ttl == ttl);
      cache.Advance(ttl - 1ms);
      CHECK(cache.Get("key")->ttl == 1ms);
      cache.Advance(1ms);
      CHECK_FALSE(cache.Holds("key"));
    }
  }
}

TEST_CASE("a huge TTL or delay saturates") {
  TestCache cache("-m 1");
  cache.Advance(1h);
  REQUIRE(cache.Put("never", 20));
  REQUIRE(cache.Put("largest", 20, Duration::max()));
  REQUIRE(cache.Put("touched", 20, 1ms));
  REQUIRE(cache.Touch("touched", Duration::max() - 1ms));
  for (int bit = 44; bit < 63; ++bit) {
    REQUIRE(cache.Put(Key('k', bit), 20, Duration(int64_t{1} << bit)));
  }
  REQUIRE(cache.FlushAll(Duration::max()));
  const auto all = cache.Listed();
  CHECK(all.size() == 22);
  cache.Advance(years(500));
  CHECK(cache.Listed() == all);
  CHECK(cache.Get("never")->ttl == kForever);
  CHECK(cache.Get("largest")->ttl > years(50));
}

TEST_CASE("a negative TTL stores nothing, and removes the old value") {
  TestCache cache("-m 1");
  for (const Duration ttl : {-1ms, Duration::min()}) {
    REQUIRE(cache.Put("key", 20));
    CHECK(cache.Put("key", 20, ttl));
    CHECK_FALSE(cache.Holds("key"));
    REQUIRE(cache.Set("key", "last"));
    CHECK(cache.GetAndTouch("key", ttl)->value == "last");
    CHECK_FALSE(cache.Holds("key"));
  }
}

TEST_CASE("a swap can keep the deadline") {
  TestCache cache("-m 1");
  REQUIRE(cache.Set("key", "old", {.ttl = 5s}));
  cache.Advance(2s);
  REQUIRE(cache.CompareAndSwap("key", "new", cache.Get("key")->cas,
                               {.ttl = kKeepTtl}));
  CHECK(cache.Get("key")->ttl == 3s);
}

TEST_CASE("a full cache takes expired items before any live one") {
  for (const std::string& mode : kModes) {
    for (const size_t new_size : {100, 3000}) {
      for (const uint64_t one_in : {2, 20}) {
        CAPTURE(mode);
        CAPTURE(new_size);
        CAPTURE(one_in);
        TestCache cache(mode + " -m 4");
        const uint64_t stored = cache.Fill('k', 100);
        // Touching makes them the last that any policy would choose.
        uint64_t doomed = 0;
        for (uint64_t i = 0; i < stored; i += one_in) {
          doomed += cache.Touch(Key('k', i), 1s) ? 1 : 0;
        }
        cache.Advance(1s);
        const auto live = cache.Listed();
        for (uint64_t i = 0; i < doomed * 100 / new_size * 9 / 10; ++i) {
          REQUIRE(cache.Put(Key('n', i), new_size));
        }
        CHECK(cache.Listed("k").size() == live.size());
        CHECK(cache.Count("reclaimed") >= doomed * 8 / 10);
      }
    }
  }
}

TEST_CASE("a flush parts earlier sets from later ones, with no time between") {
  TestCache cache("-m 1");
  REQUIRE(cache.Put("a", 20));
  for (const Duration delay : {0ms, -1ms, Duration::min()}) {
    REQUIRE(cache.FlushAll(delay));
    CHECK(cache.Count("curr_items") == 0);
    CHECK(cache.Count("bytes") == 0);
    REQUIRE(cache.Put("b", 20));
    CHECK_FALSE(cache.Holds("a"));
    CHECK(cache.Holds("b"));
  }
}

TEST_CASE("a delayed flush takes what was stored during the wait too") {
  TestCache cache("-m 1");
  REQUIRE(cache.Put("before", 20));
  REQUIRE(cache.FlushAll(10s));
  cache.Advance(10s - 1ms);
  REQUIRE(cache.Put("during", 20));
  CHECK(cache.Holds("before"));
  cache.Advance(1ms);
  SUBCASE("when a read comes first") { CHECK_FALSE(cache.Holds("before")); }
  SUBCASE("when a write comes first") {}
  REQUIRE(cache.Put("after", 20));
  CHECK(cache.Listed() == std::map<std::string, int>{{"after", 1}});
}

TEST_CASE("a later flush revives nothing") {
  TestCache cache("-m 1");
  REQUIRE(cache.Put("key", 20));
  SUBCASE("after an immediate one") { REQUIRE(cache.FlushAll()); }
  SUBCASE("after one that came due unseen") {
    REQUIRE(cache.FlushAll(1s));
    cache.Advance(1s);
  }
  REQUIRE(cache.FlushAll(100s));
  CHECK_FALSE(cache.Holds("key"));
}

TEST_CASE("a flush replaces one that is still waiting") {
  for (const Duration delay : {0s, 5s, 20s}) {
    TestCache cache("-m 1");
    REQUIRE(cache.FlushAll(10s));
    REQUIRE(cache.FlushAll(delay));
    cache.Advance(6s);
    REQUIRE(cache.Put("key", 20));
    cache.Advance(6s);
    CHECK(cache.Holds("key"));
    cache.Advance(8s);
    CHECK(cache.Holds("key") == (delay < 20s));
  }
}

}  // namespace
}  // namespace slabcache::testing
