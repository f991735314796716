// Long keys, and values that are read or written in parts.
#include <string>
#include <vector>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

TEST_CASE("long keys are compared and listed in full") {
  for (const std::string& mode : kModes) {
    TestCache cache("-m 4 " + mode);
    std::map<std::string, int> keys;
    for (const size_t size :
         {243, 250, 251, 252, 4000, SLABCACHE_MAX_KEY_SIZE}) {
      for (const size_t at : {size_t{0}, size / 2, size - 1}) {
        std::string key(size, 'k');
        key[at] = '\0';
        CHECK(cache.Value(key) == TestCache::kAbsent);
        REQUIRE(cache.Add(key, std::to_string(keys.size())));
        CHECK(*cache.Increment(key, 0) == keys.size());
        keys[key] = 1;
      }
    }
    CHECK((cache.Listed() == keys));
    CHECK(*cache.DeletePrefix(std::string(5000, 'k')) == 1);
    const Status status =
        cache.Set(std::string(SLABCACHE_MAX_KEY_SIZE + 1, 'k'), "");
    CHECK(status == SLABCACHE_INVALID_ARGUMENT);
    CHECK(status.message().find("8192") != std::string_view::npos);
  }
}

TEST_CASE("the largest value is an eighth of the limit, and follows a resize") {
  TestCache cache("-m 64");
  CHECK(cache.Put("large", 8 * kMiB));
  CHECK(cache.Put("larger", 8 * kMiB + 1) == SLABCACHE_TOO_LARGE);
  REQUIRE(cache.Resize(128 * kMiB));
  CHECK(cache.Put("larger", 16 * kMiB));
  CHECK(cache.Holds("large"));
}

TEST_CASE("a range is that part of the value, however the value was built") {
  const std::string value = MakeValue("", 1, 3 * kMiB + 17);
  const std::string_view view = value;
  for (const std::string& mode : kModes) {
    TestCache cache("-m 32 " + mode);
    const std::string appended(3000, 'a');
    REQUIRE(cache.Set("whole", value));
    REQUIRE(cache.SetParts(
        "parts",
        {view.substr(0, 5), "", view.substr(5, kMiB), view.substr(5 + kMiB)},
        {.tags = {"t"}}));
    REQUIRE(cache.Set(appended, ""));
    for (size_t at = 0, step = 1; at < value.size();
         at += step, step = step * 3 % 70'001) {
      REQUIRE(cache.Append(appended, view.substr(at, step)));
    }
    for (const std::string& key :
         {std::string("whole"), std::string("parts"), appended}) {
      CHECK((cache.Value(key) == value));
      for (size_t offset = 0; offset < value.size(); offset += 99'991) {
        const Range range = *cache.GetRange(key, offset, 150'000);
        REQUIRE((range.item.value == view.substr(offset, 150'000)));
        REQUIRE(range.whole_size == value.size());
      }
      CHECK(cache.GetRange(key, value.size(), 1)->item.value.empty());
      CHECK(cache.GetRange(key, UINT64_MAX, SIZE_MAX)->item.value.empty());
      CHECK(cache.GetRange(key, 1, 0)->item.value.empty());
    }
    CHECK(cache.GetRange("absent", 0, 1).status() == SLABCACHE_NOT_FOUND);
  }
}

TEST_CASE("a reader sees each append whole or not at all") {
  constexpr size_t kStep = 10'000;
  const std::string value = MakeValue("", 1, Scaled(160) * kStep);
  TestCache cache("-m 32");
  REQUIRE(cache.Set("log", ""));
  OnThreads(2, [&](int thread) {
    for (size_t size = 0; size < value.size();) {
      if (thread == 0) {
        REQUIRE(cache.Append("log", value.substr(size, kStep)));
        size += kStep;
      } else {
        const std::string seen = cache.Value("log");
        REQUIRE((seen.size() >= size && seen.size() % kStep == 0 &&
                 value.starts_with(seen)));
        size = seen.size();
      }
    }
  });
}

TEST_CASE("a batch set stores in order, and goes on after a refusal") {
  TestCache cache("-m 4");
  const std::string too_large(2 * kMiB, 'x');
  CHECK(cache.SetMany(
            {{"a", "1"}, {"b", too_large}, {"a", "2", 1min, 7}, {"c", "3"}}) ==
        SLABCACHE_TOO_LARGE);
  CHECK(cache.Value("a") == "2");
  CHECK(cache.Get("a")->ttl == 1min);
  CHECK(cache.Get("a")->flags == 7);
  CHECK(cache.Value("c") == "3");
  CHECK(cache.SetMany({{"c", "4"}, {"", "5"}}) == SLABCACHE_INVALID_ARGUMENT);
  CHECK(cache.Value("c") == "3");
}

}  // namespace
}  // namespace slabcache::testing
