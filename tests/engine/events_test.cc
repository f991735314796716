// What a listener hears, and the age of what is evicted.
#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "doctest/doctest.h"
#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

using Lines = std::vector<std::string>;

// Each as "NAME KEY SIZE TTL".
Lines Drain(EventListener& listener) {
  Lines lines;
  while (const Result<CacheEvent> event = listener.Next()) {
    lines.push_back(std::string(event->name()) + " " + std::string(event->key) +
                    " " + std::to_string(event->size) + " " +
                    std::to_string(event->ttl.count()));
  }
  return lines;
}

TEST_CASE("each call is reported, with the key, the size and the TTL") {
  for (const Memory memory : {Memory::kPrivate, Memory::kFile}) {
    for (const std::string& mode : kModes) {
      CAPTURE(mode);
      TestCache cache("-m 2 " + mode, memory);
      cache.Set("before", "unheard");
      EventListener listener = cache.Listen().value();
      cache.Set("a", "1234", {.ttl = 9s});
      cache.Advance(1s);
      cache.Value("a");
      cache.Value("b");
      cache.Add("a", "refused");
      cache.Replace("a", "56", {.ttl = 7s});
      cache.Append("a", "7");
      CHECK(*cache.Increment("a", 1000) == 1567);
      cache.Touch("a", kForever);
      CHECK(cache.GetRange("a", 1, 1)->item.value == "5");
      CHECK(cache.GetOrLoad("b", [] { return "loaded"; }));
      CHECK(cache.GetAndTouch("b", 6s));
      cache.Delete("a");
      cache.Delete("a");
      CHECK_FALSE(cache.GetAndTouch("a", 6s));
      CHECK(cache.Count("gat_hits") == 1);
      CHECK(cache.Count("gat_misses") == 1);
      CHECK(Drain(listener) ==
            Lines{"store a 4 9000", "hit a 4 8000", "miss b 0 0",
                  "store a 2 7000", "store a 3 7000", "store a 4 7000",
                  "touch a 4 0", "hit a 4 0", "miss b 0 0", "store b 6 0",
                  "touch b 6 6000", "hit b 6 6000", "deleted a 4 0",
                  "delete_miss a 0 0", "miss a 0 0"});
      CHECK(listener.lost() == 0);
    }
  }
}

TEST_CASE("an item that goes is reported with the reason") {
  TestCache cache("-m 2 -I 1k");
  const std::string long_key(SLABCACHE_MAX_KEY_SIZE, 'k');
  cache.Set("short", "v", {.ttl = 1s});
  cache.Set(long_key, "vv", {.tags = {"tenant"}});
  cache.Set("big", "v");
  cache.Set("last", "v");
  EventListener listener =
      cache
          .Listen({SLABCACHE_EVENT_REMOVALS | SLABCACHE_EVENT_INVALIDATE |
                   SLABCACHE_EVENT_FLUSH})
          .value();
  cache.Advance(2s);
  cache.Value("short");
  cache.Invalidate("tenant");
  cache.Value(long_key);
  CHECK(cache.Put("big", 2000) == SLABCACHE_TOO_LARGE);
  cache.FlushAll();
  cache.Value("last");
  CHECK(Drain(listener) == Lines{"expired short 1 -1", "invalidate tenant 0 0",
                                 "invalidated " + long_key + " 2 0",
                                 "refused big 1 0", "flush  0 0",
                                 "flushed last 1 0"});
}

TEST_CASE("every key that was stored is either present or reported evicted") {
  for (const std::string& mode : kEvictingModes) {
    TestCache cache("-m 4 " + mode);
    EventListener listener = cache.Listen({SLABCACHE_EVENT_EVICTED}).value();
    std::map<std::string, int> seen;
    auto collect = [&] {
      while (const auto event = listener.Next())
        ++seen[std::string(event->key)];
    };
    constexpr uint64_t kKeys = 20'000;
    for (uint64_t i = 0; i < kKeys; ++i) {
      cache.Put(Key('k', i), 100 + i % 7 * 200);
      if (i % 1000 == 0) collect();
    }
    CHECK(cache.Resize(3 * kMiB));
    collect();
    CHECK(seen.size() == cache.Count("evictions"));
    for (const auto& [key, count] : cache.Listed()) seen[key] += count;
    CHECK(seen.size() == kKeys);
    CHECK(std::ranges::all_of(seen, [](auto& key) { return key.second == 1; }));
  }
}

TEST_CASE("each listener gets its own kinds and its own prefix") {
  TestCache cache("-m 2");
  const std::string start(100, 'p');
  EventListener users = cache.Listen({.prefix = "user:"}).value();
  EventListener misses = cache.Listen({SLABCACHE_EVENT_MISS}).value();
  EventListener long_keys = cache.Listen({.prefix = start + "1"}).value();
  for (const std::string& key :
       Lines{"user:1", "use", start + "1", start + "2"})
    cache.Set(key, "v");
  cache.Value("page");
  CHECK(Drain(users) == Lines{"store user:1 1 0"});
  CHECK(Drain(misses) == Lines{"miss page 0 0"});
  CHECK(Drain(long_keys) == Lines{"store " + start + "1 1 0"});
}

TEST_CASE("a listener that falls behind counts what it lost") {
  TestCache cache("-m 1");
  EventListener listener = cache.Listen().value();
  constexpr uint64_t kEach = 20'000;
  OnThreads(3, [&](int thread) {
    for (uint64_t i = 0; i < kEach; ++i)
      cache.Value(Key('a' + thread, i, 8 + i % 50));
  });
  cache.Value("latest");
  // A thread that stalls may spoil an event, which the listener then waits for.
  uint64_t taken = 1;
  while (listener.Next(1min).value().key != "latest") ++taken;
  CHECK(taken > 1000);
  CHECK(listener.lost() > 0);
  CHECK(taken + listener.lost() == 3 * kEach + 1);
}

TEST_CASE("a listener hears each thread in order while they all write") {
  TestCache cache("-m 16");
  EventListener listener = cache.Listen({SLABCACHE_EVENT_STORE}).value();
  constexpr int kWriters = 3;
  const uint64_t each = Scaled(16'000);
  std::map<char, uint64_t> next;
  bool is_in_order = true;
  OnThreads(kWriters + 1, [&](int thread) {
    for (uint64_t i = 0; thread < kWriters && i < each; ++i)
      cache.Put(Key('a' + thread, i), 10);
    for (uint64_t taken = 0;
         thread == kWriters && taken + listener.lost() < kWriters * each;) {
      const Result<CacheEvent> event = listener.Next(10ms);
      if (!event) continue;
      const uint64_t number = std::stoul(std::string(event->key.substr(1)));
      is_in_order &= number >= std::exchange(next[event->key[0]], number + 1);
      ++taken;
    }
  });
  CHECK(is_in_order);
  CHECK(next.size() == kWriters);
}

TEST_CASE("above its rate a listener samples, and the weights add up") {
  constexpr uint64_t kKeys = 10'000;
  constexpr uint64_t kRounds = 60;
  for (const auto sampling : {SLABCACHE_SAMPLE_KEYS, SLABCACHE_SAMPLE_EVENTS}) {
    CAPTURE(sampling);
    TestCache cache("-m 16");
    EventListener listener =
        cache.Listen({.max_rate = 1'000'000, .sampling = sampling}).value();
    uint64_t weights = 0;
    std::map<std::string, int> late;
    // Ten million a second.
    for (uint64_t round = 0; round < kRounds; ++round, cache.Advance(1ms)) {
      for (uint64_t i = 0; i < kKeys; ++i) cache.Value(Key('k', i));
      while (const auto event = listener.Next()) {
        weights += event->weight;
        if (round >= kRounds - 10) ++late[std::string(event->key)];
      }
    }
    CHECK(weights == doctest::Approx(kKeys * kRounds).epsilon(0.15));
    const auto whole = std::ranges::count(
        late, 10, [](const auto& key) { return key.second; });
    if (sampling == SLABCACHE_SAMPLE_KEYS) {
      CHECK(whole == late.size());
      CHECK(whole == doctest::Approx(kKeys / 16.0).epsilon(0.25));
    } else {
      CHECK(whole == 0);
      CHECK(late.size() > kKeys / 4);
    }

    for (int quiet = 0; quiet < 3; ++quiet, cache.Advance(1s)) Drain(listener);
    for (uint64_t i = 0; i < 100; ++i) cache.Value(Key('k', i));
    CHECK((Drain(listener).size() == 100) ==
          (sampling == SLABCACHE_SAMPLE_EVENTS));
  }
}

TEST_CASE("a listener goes on through a growth, and outlives its cache") {
  for (const Memory memory : {Memory::kPrivate, Memory::kFile}) {
    auto cache = std::make_unique<TestCache>("-m 1", memory);
    EventListener listener = cache->Listen({SLABCACHE_EVENT_STORE}).value();
    cache->Set("unread", "v");
    CHECK(cache->Resize(8 * kMiB));
    cache->Set("later", "v");
    CHECK(Drain(listener) == Lines{"store unread 1 0", "store later 1 0"});
    // The new pages lie beyond both rings.
    const uint64_t stored = cache->Fill('k', 100);
    CHECK(cache->CountHeld('k', stored) + cache->Count("evictions") >= stored);
    cache.reset();
    CHECK(listener.Next().status() == SLABCACHE_CLOSED);
  }
}

TEST_CASE("too many listeners and bad options are refused, with the cause") {
  TestCache cache("-m 1");
  std::vector<EventListener> listeners;
  while (listeners.size() < 32) listeners.push_back(cache.Listen().value());
  const Status refusal = cache.Listen().status();
  CHECK(refusal == SLABCACHE_CONFLICT);
  CHECK(refusal.message().find("32 listeners") != std::string::npos);
  listeners.pop_back();
  CHECK(cache.Listen());
  CHECK(cache.Listen({1 << 13}).status() == SLABCACHE_INVALID_ARGUMENT);
  CHECK(cache.Listen({.prefix = std::string(8193, 'p')}).status() ==
        SLABCACHE_INVALID_ARGUMENT);
  CHECK(cache.Listen({.min_weight = 3}).status() == SLABCACHE_INVALID_ARGUMENT);
  slabcache_event event;
  CHECK(slabcache_listener_next(nullptr, 0, &event) ==
        SLABCACHE_INVALID_ARGUMENT);
}

TEST_CASE("the eviction age is how long an unread item lasts") {
  for (const std::string& mode : kEvictingModes) {
    for (const size_t size : {100, 30'000}) {
      CAPTURE(mode);
      CAPTURE(size);
      TestCache cache("-m 4 " + mode);
      CHECK(cache.Count("eviction_age_ms") == 0);
      EventListener listener = cache.Listen({SLABCACHE_EVENT_EVICTED}).value();
      std::vector<uint64_t> ages;
      for (uint64_t i = 0; i < 16 * kMiB / (size + 30); ++i) {
        cache.Put(Key('k', i), size);
        while (const auto event = listener.Next())
          ages.push_back(i - std::stoul(std::string(event->key.substr(1))));
        cache.Advance(1ms);
      }
      const auto latest = ages.end() - ages.size() / 8;
      std::sort(latest, ages.end());
      CHECK(cache.Count("eviction_age_ms") ==
            doctest::Approx(latest[ages.size() / 16]).epsilon(0.25));
      cache.ResetStats();
      CHECK(cache.Count("eviction_age_ms") == 0);
    }
  }
}

}  // namespace
}  // namespace slabcache::testing
