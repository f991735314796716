// Loading while the source is slow or down.
#include <optional>
#include <stdexcept>
#include <string>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

const Attributes kStale = {.ttl = 1min, .stale = 1h, .tags = {"tag"}};

std::optional<std::string> Down() { return std::nullopt; }

void MakeStale(TestCache& cache) {
  REQUIRE(cache.GetOrLoad("key", [] { return "old"; }, kStale));
  CHECK(cache.Get("key")->ttl == 1min);
  cache.Advance(2min);
}

TEST_CASE("a stale value is served during a reload, and after one that fails") {
  for (const std::string& mode : kModes) {
    TestCache cache("-m 4 " + mode);
    MakeStale(cache);
    CHECK(cache.Value("key") == TestCache::kAbsent);
    CHECK(cache.Listed().empty());
    CHECK(cache.GetOrLoad("key", Down, kStale)->value == "old");
    CHECK(cache
              .GetOrLoad(
                  "key",
                  []() -> std::string { throw std::runtime_error("down"); },
                  kStale)
              ->ttl < 0ms);

    const Load reload = *cache.BeginLoad("key", 1min, {}, kStale);
    CHECK(reload.stale->value == "old");
    CHECK(cache.GetOrLoad(
                   "key", [] { return "not run"; }, kStale)
              ->value == "old");
    REQUIRE(cache.FinishLoad("key", "new", reload.lease, kStale));
    CHECK(cache.Value("key") == "new");
    cache.Advance(2min);
    CHECK(cache.GetOrLoad("key", Down, kStale)->value == "new");
    cache.Advance(1h);
    CHECK(cache.GetOrLoad("key", Down, kStale).status() ==
          SLABCACHE_LOAD_FAILED);
  }
}

TEST_CASE("a delete, a flush or an invalidation ends a stale value") {
  for (const bool during_load : {false, true}) {
    for (int way = 0; way < 4; ++way) {
      TestCache cache("-m 4");
      MakeStale(cache);
      auto end = [&] {
        way == 0   ? cache.Delete("key")
        : way == 1 ? cache.FlushAll()
        : way == 2 ? cache.DeletePrefix("k").status()
                   : cache.Invalidate("tag");
        return Down();
      };
      if (during_load)
        CHECK_FALSE(cache.GetOrLoad("key", end, kStale));
      else
        end();
      CHECK_FALSE(cache.GetOrLoad("key", Down, kStale));
    }
  }
}

TEST_CASE("a stale value is not served after a reload that outlasts it") {
  TestCache cache("-m 4");
  MakeStale(cache);
  auto slow = [&] {
    cache.Advance(1h);
    return Down();
  };
  CHECK(cache.GetOrLoad("key", slow, kStale).status() == SLABCACHE_LOAD_FAILED);
}

TEST_CASE("a touch sets the TTL however long the stale period is") {
  TestCache cache("-m 4");
  REQUIRE(cache.GetOrLoad("key", [] { return "value"; },
                          {.ttl = 1min, .stale = Duration::max()}));
  REQUIRE(cache.Touch("key", 1h));
  CHECK(cache.Get("key")->ttl == 1h);
  CHECK(cache.Set("key", "", kStale) == SLABCACHE_INVALID_ARGUMENT);
}

TEST_CASE("a slow load is stored unless the key has changed") {
  for (const std::string& mode : kModes) {
    for (const bool changed : {false, true}) {
      TestCache cache("-m 1 " + mode);
      auto slow = [&] {
        cache.Advance(10h);
        for (int i = 0; i < 60'000; ++i)
          cache.Put(Key('c', i), 16 + i % 2 * 60, 1s);
        cache.Advance(1min);
        if (changed) cache.Delete("key");
        return "slow";
      };
      CHECK(cache.GetOrLoad("key", slow, {.tags = {"tag"}})->value == "slow");
      CHECK(cache.Get("key").ok() == !changed);
    }
  }
}

TEST_CASE("callers with other tags share a load and its stale value") {
  const Attributes retagged = {.ttl = 1min, .stale = 1h, .tags = {"new tag"}};
  for (const char* invalidated : {"neither", "tag", "new tag"}) {
    CAPTURE(invalidated);
    TestCache cache("-m 4");
    MakeStale(cache);
    CHECK(cache.GetOrLoad("key", Down, retagged)->value == "old");
    const Load reload = *cache.BeginLoad("key", 1min, {}, retagged);
    CHECK(reload.stale->value == "old");
    CHECK(cache.BeginLoad("key", 1min, {}, kStale)->item->value == "old");
    CHECK(cache.BeginLoad("key", 1min).status() == SLABCACHE_BUSY);

    REQUIRE(cache.Invalidate(invalidated));
    const bool stands = invalidated == std::string_view("neither");
    REQUIRE(cache.FinishLoad("key", "new", reload.lease, retagged).ok() ==
            stands);
    REQUIRE(cache.Invalidate("tag"));
    CHECK(cache.Get("key").ok() == stands);
    REQUIRE(cache.Invalidate("new tag"));
    CHECK_FALSE(cache.GetOrLoad("key", Down, retagged));
  }
}

TEST_CASE("slow loaders with different tags do not revoke each other") {
  for (const char* tag : {"first", "second"}) {
    TestCache cache("-m 4");
    const Attributes first = {.ttl = 1min, .stale = 1h, .tags = {"first"}};
    const uint64_t lease = cache.BeginLoad("key", 1s, {}, first)->lease;
    cache.Advance(2s);
    REQUIRE(cache.BeginLoad("key", 1s, {}, {.tags = {"second"}})->lease != 0);
    REQUIRE(cache.FinishLoad("key", "value", lease, first));
    cache.Advance(2min);
    CHECK(cache.BeginLoad("key", 1s, {}, first)->stale->value == "value");
    REQUIRE(cache.Invalidate(tag));
    CHECK_FALSE(cache.BeginLoad("key", 1s, {}, first)->item);
  }
}

TEST_CASE("a stale value outlasts failed loads with ever new tags") {
  for (const bool is_full : {false, true}) {
    TestCache cache("-m 1 -M");
    MakeStale(cache);
    for (size_t size = 4000; is_full && size > 8; size -= size / 8)
      cache.Fill('a' + size % 26, size);
    for (int i = 0; i < 50; ++i) {
      const Result<Item> item =
          cache.GetOrLoad("key", Down, {.stale = 1h, .tags = {Key('t', i)}});
      REQUIRE((item && item->value == "old"));
    }
  }
}

TEST_CASE("a lease in a full -M cache either stands or is refused") {
  TestCache cache("-m 1 -M");
  const uint64_t count = cache.Fill('f', 3500);
  Attributes attributes;
  for (uint64_t i = 0; i < SLABCACHE_MAX_TAGS; ++i)
    attributes.tags.push_back(Key('t', i));
  for (uint64_t i = 0; !cache.BeginLoad("key", 1min, {}, attributes); ++i) {
    REQUIRE(i < count);
    cache.Delete(Key('f', i));
  }
  CHECK(cache.BeginLoad("key", 1min, {}, attributes).status() ==
        SLABCACHE_BUSY);
}

TEST_CASE("a load cannot finish with tags that it did not begin with") {
  TestCache cache("-m 4");
  const Load load = *cache.BeginLoad("key", 1min);
  const Status status = cache.FinishLoad("key", "value", load.lease, kStale);
  CHECK(status == SLABCACHE_INVALID_ARGUMENT);
  CHECK(status.message() ==
        "a load must begin with the tags that it finishes with");
  CHECK(cache.BeginLoad("key", 1min)->lease != 0);
}

TEST_CASE("all who waited for a load that failed may load at once") {
  TestCache cache("-m 4");
  auto begin = [&](uint64_t& lease) {
    const slabcache_load_options options = {sizeof options, 60'000};
    void* value = nullptr;
    return slabcache_load_begin_with_options(cache.handle(), "key", 3, &options,
                                             &value, nullptr, &lease);
  };
  uint64_t first = 0, waiters[3] = {}, newcomer = 0;
  REQUIRE(begin(first) == SLABCACHE_LEASED);
  for (uint64_t& lease : waiters) REQUIRE(begin(lease) == SLABCACHE_BUSY);
  REQUIRE(cache.AbandonLoad("key", first));
  for (uint64_t& lease : waiters) CHECK(begin(lease) == SLABCACHE_LEASED);
  // It waits for the latest loader, however often it asks and whoever else
  // fails.
  for (int i = 0; i < 2; ++i) CHECK(begin(newcomer) == SLABCACHE_BUSY);
  REQUIRE(cache.AbandonLoad("key", waiters[0]));
  CHECK(begin(newcomer) == SLABCACHE_BUSY);
  for (int i = 0; i < 3; ++i) CHECK_FALSE(cache.AbandonLoad("key", waiters[0]));
  CHECK(cache.FinishLoad("key", "first done", waiters[1]));
  CHECK_FALSE(cache.FinishLoad("key", "second done", waiters[2]));
  CHECK(cache.Value("key") == "first done");
}

}  // namespace
}  // namespace slabcache::testing
