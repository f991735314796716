// What each statistic counts.
#include <atomic>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

using Counts = std::map<std::string, uint64_t>;
using Text = std::map<std::string, std::string>;

void CheckCounts(const TestCache& cache, const Counts& expected) {
  const Text text = cache.Group("");
  for (const auto& row : expected) {
    CAPTURE(row.first);
    CHECK(cache.Count(row.first) == row.second);
    CHECK(text.at(row.first) == std::to_string(row.second));
  }
}

void UseEveryCommand(TestCache& cache) {
  cache.Set("flushed", "1");
  cache.FlushAll();
  cache.Set("expired", "1", {.ttl = 1s});
  cache.Advance(3s);
  cache.Set("n", "10", {.flags = 1});
  cache.Add("n", "refused");
  cache.Replace("absent", "refused");
  cache.Append("n", "0");
  cache.Put("absent", 2 * kMiB);
  for (const char* key : {"flushed", "expired", "absent"}) cache.Value(key);
  for (const char* key : {"n", "n", "absent"}) {
    cache.Touch(key, kForever);
    (void)cache.GetAndTouch(key, kForever);
    (void)cache.Increment(key);
  }
  for (const char* key : {"n", "absent", "absent"}) (void)cache.Decrement(key);
  const uint64_t token = cache.Get("n")->cas;
  for (const char* key : {"n", "n", "n", "absent"}) {
    cache.CompareAndSwap(key, "12345", token, {.flags = 1});
  }
  // A value that takes two calls to fetch is still one hit.
  cache.Put("large", 30'000);
  cache.Value("large");
  const std::string_view keys[] = {"large", "n", "absent"};
  (void)cache.GetMany(keys);
  for (const char* key : {"large", "large", "absent"}) cache.Delete(key);
}

TEST_CASE("each command is counted once, and a reset zeroes only events") {
  for (const std::string& mode : kModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 1");
    UseEveryCommand(cache);
    Counts events = {
        {"cmd_get", 8},     {"get_hits", 4},        {"get_misses", 4},
        {"get_expired", 1}, {"get_flushed", 1},     {"cmd_set", 11},
        {"total_items", 9}, {"store_too_large", 1}, {"cmd_flush", 1},
        {"cmd_touch", 6},   {"touch_hits", 4},      {"touch_misses", 2},
        {"incr_hits", 2},   {"incr_misses", 1},     {"decr_hits", 1},
        {"decr_misses", 2}, {"cas_hits", 1},        {"cas_badval", 2},
        {"cas_misses", 1},  {"delete_hits", 1},     {"delete_misses", 2},
        {"evictions", 0},   {"store_no_memory", 0}};
    // The item is a header, a key, flags and a value.
    const Counts levels = {{"curr_items", 1},
                           {"bytes", 16 + 1 + 4 + 5},
                           {"uptime", 3},
                           {"limit_maxbytes", kMiB}};
    CheckCounts(cache, events);
    CheckCounts(cache, levels);

    REQUIRE(cache.ResetStats());
    for (auto& [name, count] : events) count = 0;
    CheckCounts(cache, events);
    CheckCounts(cache, levels);
    CHECK(cache.Group("slabs").at("1:get_hits") == "0");
    cache.Value("n");
    CHECK(cache.Count("get_hits") == 1);
  }
}

TEST_CASE("the groups describe the classes that are in use") {
  TestCache cache("-m 8 -f 2 -n 64 --page-size 16k -I 100k");
  for (uint64_t i = 0; i < 300; ++i) REQUIRE(cache.Put(Key('a', i), 10));
  for (uint64_t i = 0; i < 5; ++i) REQUIRE(cache.Put(Key('b', i), 200));
  CHECK(cache.CountHeld('b', 9) == 5);

  CHECK(cache.Group("sizes") == Text{{"64", "300"}, {"256", "5"}});
  const Text items = cache.Group("items");
  CHECK(items.at("items:1:number") == "300");
  CHECK(items.at("items:3:mem_requested") == std::to_string(5 * 228));
  CHECK_FALSE(items.contains("items:2:number"));
  auto check_has = [](const Text& group, const Text& expected) {
    for (const auto& row : expected) {
      CAPTURE(row.first);
      CHECK(group.at(row.first) == row.second);
    }
  };
  check_has(cache.Group("slabs"), {{"1:chunk_size", "64"},
                                   {"1:chunks_per_page", "256"},
                                   {"1:total_pages", "2"},
                                   {"1:total_chunks", "512"},
                                   {"1:used_chunks", "300"},
                                   {"1:free_chunks", "212"},
                                   {"3:chunk_size", "256"},
                                   {"3:get_hits", "5"},
                                   {"3:cmd_set", "5"},
                                   {"active_slabs", "2"},
                                   {"total_malloced", "49152"}});
  check_has(cache.Group("settings"), {{"maxbytes", "8388608"},
                                      {"evictions", "on"},
                                      {"eviction_policy", "segmented"},
                                      {"growth_factor", "2"},
                                      {"chunk_size", "64"},
                                      {"item_size_max", "102400"},
                                      {"page_size", "16384"}});
}

TEST_CASE("a delayed flush shows once it is due, before any write") {
  TestCache cache("-m 1");
  REQUIRE(cache.Set("key", "value"));
  REQUIRE(cache.FlushAll(10s));
  cache.Advance(9s);
  CheckCounts(cache, {{"curr_items", 1}, {"bytes", 16 + 3 + 5}});
  CHECK(cache.Group("sizes") == Text{{"32", "1"}});
  cache.Advance(1s);
  CheckCounts(cache, {{"curr_items", 0}, {"bytes", 0}, {"total_items", 1}});
  CHECK(cache.GetClassStatistics(1)->mem_requested == 0);
  CHECK(cache.Group("items").empty());
  CHECK(cache.Group("sizes").empty());
}

TEST_CASE("the sizes count each live item once, and nothing else") {
  for (const std::string& mode : kModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 2");
    REQUIRE(cache.Put("flushed", 100));
    REQUIRE(cache.FlushAll());
    REQUIRE(cache.Put("expired", 200, 1s));
    REQUIRE(cache.Put("deleted", 300));
    REQUIRE(cache.Delete("deleted"));
    REQUIRE(cache.Put("replaced", 400));
    REQUIRE(cache.Put("replaced", 500));
    REQUIRE(cache.Put("chained", 100'000));
    REQUIRE(cache.BeginLoad("leased", 1h));
    cache.Advance(2s);
    CHECK(cache.Group("sizes") == Text{{"544", "1"}, {"100032", "1"}});
  }
}

TEST_CASE("the sizes invent no item while pages change class") {
  TestCache cache("-m 1");
  constexpr size_t kValueSizes[] = {10, 700, 20'000};
  const std::set<std::string> written = {"64", "736", "20032"};
  std::atomic<bool> done = false;
  std::set<std::string> seen;
  OnThreads(2, [&](int thread) {
    if (thread == 0) {
      for (uint64_t i = 0; i < Scaled(60'000); ++i) {
        cache.Put(Key('k', i), kValueSizes[i / 2000 % 3]);
      }
      done = true;
      return;
    }
    do {
      for (const auto& row : cache.Group("sizes")) seen.insert(row.first);
    } while (!done);
  });
  for (const std::string& size : seen) {
    CAPTURE(size);
    CHECK(written.contains(size));
  }
}

TEST_CASE("every item that is stored is held, evicted or reclaimed") {
  for (const std::string& mode : kEvictingModes) {
    TestCache cache(mode + " -m 1");
    constexpr uint64_t kItems = 10'000;
    for (uint64_t i = 0; i < kItems; ++i) {
      REQUIRE(cache.Put(Key('k', i), 100 + i / 10, i % 3 == 0 ? 50ms : 1h));
      cache.Advance(1ms);
    }
    CHECK(cache.Count("evictions") > 0);
    CHECK(cache.Count("reclaimed") > 0);
    CHECK(cache.Count("slabs_moved") > 0);
    CHECK(cache.Count("curr_items") + cache.Count("evictions") +
              cache.Count("reclaimed") ==
          kItems);
  }
}

}  // namespace
}  // namespace slabcache::testing
