#include <string>

#include "tests/engine/test_cache.h"
#include "tests/support/scratch.h"

namespace slabcache::testing {
namespace {

TEST_CASE("a tag hides its own items, and never revives them") {
  for (const std::string& mode : kModes) {
    TestCache cache("-m 4 " + mode);
    REQUIRE(cache.Set("a", "1", {.tags = {"red"}}));
    REQUIRE(cache.Set("both", "2", {.tags = {"blue", "red", "blue"}}));
    REQUIRE(cache.Set("red", "3", {.tags = {"blue"}}));
    REQUIRE(cache.Increment("a"));
    REQUIRE(
        cache.Update("both", [](const std::string& old) { return old + "0"; }));
    CHECK(cache.Listed().size() == 3);

    REQUIRE(cache.Invalidate("red"));
    REQUIRE(cache.Set("later", "4", {.tags = {"red"}}));
    CHECK(cache.Listed() ==
          std::map<std::string, int>{{"later", 1}, {"red", 1}});
    CHECK(cache.Value("a") == TestCache::kAbsent);
    CHECK(cache.Touch("both", 1s) == SLABCACHE_NOT_FOUND);
    CHECK(cache.Add("a", "5"));
    CHECK(cache.Invalidate("never used"));
  }
}

TEST_CASE("bad tags are refused, and the old value stays") {
  TestCache cache("-m 4");
  REQUIRE(cache.Set("key", "old"));
  CHECK(cache.Set("key", "new", {.tags = {""}}) == SLABCACHE_INVALID_ARGUMENT);
  CHECK(cache.Set(
            "key", "new",
            {.tags = std::vector<std::string>(SLABCACHE_MAX_TAGS + 1, "t")}) ==
        SLABCACHE_INVALID_ARGUMENT);
  CHECK(cache.Invalidate("") == SLABCACHE_INVALID_ARGUMENT);
  CHECK(cache.Value("key") == "old");
}

TEST_CASE("a value is not stored if its tag was invalidated during the load") {
  TestCache cache("-m 4");
  auto load = [&] {
    cache.Invalidate("tag");
    cache.Set("other", "", {.tags = {"tag"}});
    return "outdated";
  };
  CHECK(cache.GetOrLoad("key", load, {.tags = {"tag"}})->value == "outdated");
  CHECK(cache.Value("key") == TestCache::kAbsent);
}

TEST_CASE("hidden items give up their memory before live ones") {
  for (const std::string& mode : kModes) {
    CAPTURE(mode);
    TestCache cache("-m 8 " + mode);
    constexpr int kEach = 2500;
    for (int i = 0; i < kEach; ++i) REQUIRE(cache.Put(Key('l', i), 1000));
    for (int i = 0; i < kEach; ++i) {
      REQUIRE(
          cache.Set(Key('h', i), std::string(1000, 'h'), {.tags = {"old"}}));
    }
    REQUIRE(cache.Invalidate("old"));
    for (int i = 0; i < kEach; ++i) REQUIRE(cache.Put(Key('n', i), 1500));
    CHECK(cache.CountHeld('l', kEach) == kEach);
    CHECK(cache.Count("evictions") == 0);
  }
}

TEST_CASE("tags that no item has any more do not fill a -M cache") {
  TestCache cache("-m 1 -M");
  REQUIRE(cache.Set("kept", "value", {.tags = {"in use"}}));
  for (uint64_t i = 0; i < Scaled(100'000); ++i) {
    REQUIRE(cache.Set("key", "value", {.tags = {Key('t', i)}}));
  }
  CHECK(cache.Value("kept") == "value");
}

TEST_CASE("a -M cache stores a tagged item whole, or keeps the old value") {
  TestCache cache("-m 1 -M");
  REQUIRE(cache.Set("key", "old"));
  const uint64_t count = cache.Fill('f', 3500);
  Attributes attributes;
  for (uint64_t i = 0; i < SLABCACHE_MAX_TAGS; ++i)
    attributes.tags.push_back(Key('t', i));
  const std::string value(3000, 'v');
  for (uint64_t i = 0; !cache.Set("key", value, attributes); ++i) {
    REQUIRE((i < count && cache.Value("key") == "old"));
    // Frees a small page at most, so the records fit before the item does too.
    cache.Delete(Key('f', i));
  }
  CHECK((cache.Value("key") == value));
}

TEST_CASE("a value that is too large says so, even if its tags have no room") {
  TestCache cache("-m 1 -M -I 2k");
  cache.Fill('f', 1500);
  Attributes attributes;
  for (uint64_t i = 0; i < SLABCACHE_MAX_TAGS; ++i)
    attributes.tags.push_back(Key('t', i));
  REQUIRE(cache.Set("key", "v", attributes) == SLABCACHE_NO_MEMORY);
  CHECK(cache.Set("key", std::string(3000, 'v'), attributes) ==
        SLABCACHE_TOO_LARGE);
}

TEST_CASE("an item in constant use does not lose its tag to eviction") {
  for (const std::string& mode : kEvictingModes) {
    TestCache cache("-m 2 " + mode);
    REQUIRE(cache.Set("hot", "value", {.tags = {"tag"}}));
    for (uint64_t i = 0; i < Scaled(200'000); ++i) {
      cache.Put(Key('c', i), 16 + i % 200);
      if (i % 100 == 0) REQUIRE(cache.Get("hot"));
    }
  }
}

TEST_CASE("with lru, a tag's use counts however many other tags are used") {
  TestCache cache("-m 2 --eviction=lru");
  const std::string value(500, 'v');
  for (const char* key : {"rare", "busy"})
    REQUIRE(cache.Set(key, value, {.tags = {key}}));
  for (int round = 0; round < 40; ++round) {
    REQUIRE(cache.Get("rare"));
    for (int i = 0; i < 300; ++i) REQUIRE(cache.Get("busy"));
    for (int i = 0; i < 500; ++i) cache.Put(Key('c', round * 500 + i), 1000);
  }
}

TEST_CASE("tags and long keys survive a snapshot, a restart and new settings") {
  const ScratchFolder scratch;
  const std::string path = scratch.Path("copy"), url(1000, 'u');
  TestCache cache("-m 4");
  REQUIRE(cache.Set("hidden", "1", {.tags = {"gone"}}));
  REQUIRE(cache.Set(url, "2", {.tags = {"kept"}}));
  REQUIRE(cache.Invalidate("gone"));
  REQUIRE(cache.Snapshot(path));
  for (const double factor : {1.25, 2.0}) {
    Cache copy = *Cache::OpenFile(path, {.growth_factor = factor});
    REQUIRE(copy.Set("new", "3", {.tags = {"gone"}}));
    CHECK(copy.Get("hidden").status() == SLABCACHE_NOT_FOUND);
    CHECK(copy.Get(url)->value == "2");
  }
  Cache copy = *Cache::OpenFile(path);
  REQUIRE(copy.Invalidate("kept"));
  CHECK(copy.Get(url).status() == SLABCACHE_NOT_FOUND);
  CHECK(copy.Check());
}

}  // namespace
}  // namespace slabcache::testing
