// Reading many keys at once through the near cache.
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "doctest/doctest.h"
#include "slabcache/near.h"
#include "slabcache/near_cache.h"
#include "tests/cluster/fleet.h"

namespace slabcache::testing {
namespace {

using Values = std::vector<std::string>;

Values ReadMany(NearCache& cache, const Values& keys) {
  const std::vector<std::string_view> views(keys.begin(), keys.end());
  const auto items = cache.GetMany(views);
  REQUIRE(items);
  Values values;
  for (const std::optional<Item>& item : *items) {
    values.push_back(item ? item->value : "(miss)");
  }
  return values;
}

TEST_CASE_FIXTURE(Fleet, "a multi-get answers each key in its place") {
  CHECK(ReadMany(cache, {}).empty());
  Values keys;
  Values expected;
  for (int i = 0; i < 3000; ++i) {
    keys.push_back(std::to_string(i) + std::string(240, 'k'));
    expected.push_back(i % 3 == 0 ? "(miss)" : std::to_string(i));
    if (i % 3 != 0) REQUIRE(stock.Set(keys[i], expected[i]));
    if (i % 5 == 0) REQUIRE(Read(keys[i]) == expected[i]);
  }
  for (const int repeated : {0, 1, 5}) {
    keys.push_back(keys[repeated]);
    expected.push_back(expected[repeated]);
  }
  CHECK(ReadMany(cache, keys) == expected);
}

TEST_CASE_FIXTURE(Fleet, "a multi-get makes and obeys copies as a get does") {
  REQUIRE(cache.Set("a", "old", {.flags = 7}));
  REQUIRE(cache.Set("b", "old"));
  CHECK(ReadMany(cache, {"a", "b", "c"}) == Values{"old", "old", "(miss)"});
  for (const char* key : {"a", "c"}) REQUIRE(stock.Set(key, "theirs"));
  REQUIRE(cache.Set("b", "ours"));
  CHECK(cache.Get("a")->flags == 7);
  CHECK(ReadMany(cache, {"a", "b", "c"}) == Values{"old", "ours", "theirs"});
  clock.Advance(kStaleness);
  const std::string_view keys[] = {"a"};
  const Item fresh = cache.GetMany(keys)->front().value();
  CHECK(fresh.value == "theirs");
  CHECK(cache.CompareAndSwap("a", "swapped", fresh.cas));
}

TEST_CASE_FIXTURE(Fleet, "in a multi-get, a failed server's keys miss alone") {
  const Values keys = {KeyOn(0), KeyOn(1), KeyOn(2)};
  for (const std::string& key : keys) REQUIRE(cache.Set(key, "v"));
  servers[1].Kill();
  CHECK(ReadMany(cache, keys) == Values{"v", "(miss)", "v"});

  // The failed read has given its lease up, so the next one leaves a copy.
  servers[1].Restart();
  clock.Advance(kRetryDelay);
  REQUIRE(StockClient(addresses).Set(keys[1], "back"));
  CHECK(ReadMany(cache, keys) == Values{"v", "back", "v"});
  servers[1].Kill();
  CHECK(ReadMany(cache, keys) == Values{"v", "back", "v"});
}

TEST_CASE_FIXTURE(Fleet, "one bad key refuses a whole multi-get") {
  const std::string_view keys[] = {"good", "two words"};
  CHECK(cache.GetMany(keys).status() == SLABCACHE_INVALID_ARGUMENT);
}

TEST_CASE_FIXTURE(Fleet, "a multi-get in C gives each lookup its own status") {
  const char* list[] = {addresses[0].c_str(), addresses[1].c_str(),
                        addresses[2].c_str()};
  slabcache_near_config config = slabcache_near_defaults(60000);
  config.timeout_ms = 30000;
  slabcache_near_t* near = nullptr;
  REQUIRE(slabcache_near_open(list, 3, &config, &near) == SLABCACHE_OK);
  REQUIRE(stock.Set("a", "fits"));
  REQUIRE(stock.Set("b", "too long"));
  char buffers[3][4];
  slabcache_lookup lookups[] = {{"a", 1, buffers[0], 4},
                                {"b", 1, buffers[1], 4},
                                {"c", 1, buffers[2], 4}};
  CHECK(slabcache_near_get_many(near, lookups, 3) == SLABCACHE_OK);
  CHECK(lookups[0].status == SLABCACHE_OK);
  CHECK(std::string(buffers[0], lookups[0].item.size) == "fits");
  CHECK(lookups[1].status == SLABCACHE_BUFFER_TOO_SMALL);
  CHECK(lookups[1].item.size == 8);
  CHECK(lookups[2].status == SLABCACHE_NOT_FOUND);
  CHECK(slabcache_near_get_many(near, nullptr, 1) ==
        SLABCACHE_INVALID_ARGUMENT);
  slabcache_near_close(near);
}

}  // namespace
}  // namespace slabcache::testing
