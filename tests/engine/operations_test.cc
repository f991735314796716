// The rules of single operations, at the edges that random ones rarely meet.
#include <cstdint>
#include <string>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

using namespace std::string_literals;

constexpr std::string_view kAbsent = TestCache::kAbsent;

TEST_CASE("keys of any bytes and length are compared in full") {
  TestCache cache("-m 16");
  auto for_each_key = [](auto visit) {
    for (size_t size = 1; size <= SLABCACHE_MAX_MEMCACHED_KEY_SIZE + 10;
         ++size) {
      std::string key(size, '\0');
      visit(key);
      for (char& byte : key) {
        byte = '\xff';
        visit(key);
        byte = '\0';
      }
    }
  };
  for_each_key([&](const std::string& key) {
    REQUIRE(cache.Add(key, MakeValue(key, 0, 20)));
  });
  for_each_key([&](const std::string& key) { REQUIRE(cache.Holds(key)); });
}

TEST_CASE("caches are independent") {
  TestCache first("-m 1");
  TestCache second("-m 1 -M");
  CHECK(first.Set("key", "first"));
  CHECK(second.Add("key", "second"));
  CHECK(first.FlushAll());
  CHECK(second.Value("key") == "second");
  CHECK(first.origin() == SLABCACHE_CREATED);
}

TEST_CASE("every kind of get can fill the caller's buffer") {
  TestCache cache("-m 1");
  REQUIRE(cache.Set("short", "value"));
  REQUIRE(cache.Set("long", "a longer value"));
  char buffers[3][8];
  CHECK(*cache.GetRangeInto("long", 2, buffers[0]) == "longer v");
  CHECK(*cache.GetRangeInto("long", 9, buffers[0]) == "value");
  CHECK(cache.GetRangeInto("none", 0, buffers[0]).status() ==
        SLABCACHE_NOT_FOUND);
  CHECK(*cache.GetAndTouchInto("short", 5s, buffers[0]) == "value");
  CHECK(cache.Get("short")->ttl == 5s);

  Lookup lookups[] = {
      {"short", buffers[0]}, {"long", buffers[1]}, {"none", buffers[2]}};
  REQUIRE(cache.GetManyInto(lookups));
  CHECK(*lookups[0].value() == "value");
  CHECK(lookups[1].value().status() == SLABCACHE_BUFFER_TOO_SMALL);
  CHECK(lookups[1].item.size == 14);
  CHECK(lookups[2].value().status() == SLABCACHE_NOT_FOUND);
}

TEST_CASE("a get stays inside its buffer, and says what it needs") {
  for (const std::string& mode : kModes) {
    TestCache cache(mode + " -m 1");
    for (const size_t size : {1, 7, 16, 33, 100, 5000, 50'000}) {
      CAPTURE(size);
      REQUIRE(cache.Put("k", size, 5s));
      std::string buffer(size + 64, '#');
      slabcache_item item = {};
      CHECK(slabcache_get(cache.handle(), "k", 1, nullptr, 0, &item) ==
            SLABCACHE_BUFFER_TOO_SMALL);
      CHECK(item.size == size);
      CHECK(slabcache_get_and_touch(cache.handle(), "k", 1, 1, buffer.data(),
                                    size - 1,
                                    nullptr) == SLABCACHE_BUFFER_TOO_SMALL);
      CHECK(cache.Get("k")->ttl == 5s);
      CHECK(cache.GetInto("k", {buffer.data(), size - 1}).status() ==
            SLABCACHE_BUFFER_TOO_SMALL);
      CHECK(buffer.substr(size - 1) == std::string(65, '#'));
      CHECK(cache.GetInto("k", {buffer.data(), size})->size() == size);
      CHECK((buffer == MakeValue("k", 0, size) + std::string(64, '#')));

      void* value = nullptr;
      REQUIRE(slabcache_get_allocated(cache.handle(), "k", 1, &value,
                                      nullptr) == SLABCACHE_OK);
      CHECK((std::string(static_cast<char*>(value), size + 1) ==
             MakeValue("k", 0, size) + '\0'));
      slabcache_free(value);
    }
  }
}

TEST_CASE("a write that is too large drops the old value only if it is a set") {
  for (const std::string& mode : kModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 1 -I 1000");
    const std::string large(1001, 'x');
    REQUIRE(cache.Set("key", "old"));
    REQUIRE(cache.Set("other", "kept"));
    CHECK(cache.Add("key", large) == SLABCACHE_TOO_LARGE);
    CHECK(cache.Replace("key", large) == SLABCACHE_TOO_LARGE);
    CHECK(cache.CompareAndSwap("key", large, cache.Get("key")->cas) ==
          SLABCACHE_TOO_LARGE);
    CHECK(cache.Prepend("key", large) == SLABCACHE_TOO_LARGE);
    CHECK(cache.Append("key", large.substr(1)).message() ==
          "a value of 1003 bytes is larger than the 1000 that -I allows; by "
          "default, that grows with -m");
    CHECK(cache.Value("key") == "old");

    CHECK(cache.Set("key", large) == SLABCACHE_TOO_LARGE);
    CHECK(cache.Value("key") == (mode == "-M" ? "old" : kAbsent));
    CHECK(cache.Value("other") == "kept");
  }
}

TEST_CASE("a counter is decimal text, unpadded, that wraps up and stops down") {
  TestCache cache("-m 1");
  REQUIRE(cache.Set("n", "100", {.ttl = 5s, .flags = 7}));
  const uint64_t token = cache.Get("n")->cas;
  CHECK(*cache.Increment("n", 0) == 100);
  CHECK(cache.Get("n")->cas != token);
  CHECK(*cache.Decrement("n") == 99);
  CHECK(cache.Value("n") == "99");
  CHECK(*cache.Decrement("n", UINT64_MAX) == 0);
  CHECK(*cache.Increment("n", UINT64_MAX) == UINT64_MAX);
  CHECK(cache.Value("n") == "18446744073709551615");
  CHECK(*cache.Increment("n", 5) == 4);
  CHECK(cache.Value("n") == "4");
  CHECK(cache.Get("n")->flags == 7);
  CHECK(cache.Get("n")->ttl == 5s);
}

TEST_CASE("a counter may be written as memcached allows") {
  TestCache cache("-m 1");
  for (const std::string& text : {"005"s, "+5"s, " \t5"s, "5 "s, "5\r\n"s,
                                  "5 abc"s, std::string(20'000, '0') + "5"}) {
    REQUIRE(cache.Set("n", text));
    CHECK(*cache.Increment("n") == 6);
    CHECK(cache.Value("n") == "6");
  }
  REQUIRE(cache.Set("n", "-0"));
  CHECK(*cache.Increment("n") == 1);
}

TEST_CASE("what is not a number is refused and kept") {
  TestCache cache("-m 1");
  for (const std::string_view text :
       {"", " ", "    ", "abc", "5abc", "1.5", "0x10", "-5", "+ 5", "+", "-",
        "+-0", "18446744073709551616", "-18446744073709551615"}) {
    CAPTURE(text);
    // This leaves digits in the chunk, just past the value.
    REQUIRE(cache.Set("n", "1111111111111111111"));
    REQUIRE(cache.Set("n", text));
    CHECK(cache.Increment("n").status() == SLABCACHE_NOT_A_NUMBER);
    CHECK(cache.Decrement("n").status() == SLABCACHE_NOT_A_NUMBER);
    CHECK(cache.Value("n") == text);
  }
  REQUIRE(cache.Set("n", "1111111111111111111"));
  REQUIRE(cache.Set("n", "2"));
  CHECK(*cache.Increment("n") == 3);
}

TEST_CASE("a token does not outlive its item") {
  for (const std::string_view how : {"delete", "expire", "flush", "evict"}) {
    CAPTURE(how);
    TestCache cache("-m 1 --eviction=lru");
    REQUIRE(cache.Set("key", "same", {.ttl = 1s}));
    const uint64_t token = cache.Get("key")->cas;
    if (how == "delete") REQUIRE(cache.Delete("key"));
    if (how == "expire") cache.Advance(1s);
    if (how == "flush") REQUIRE(cache.FlushAll());
    if (how == "evict") cache.Fill('k', 4);
    CHECK(cache.CompareAndSwap("key", "new", token) == SLABCACHE_NOT_FOUND);
    REQUIRE(cache.Add("key", "same"));
    CHECK(cache.CompareAndSwap("key", "new", token) == SLABCACHE_EXISTS);
    CHECK(cache.Delete("key", token) == SLABCACHE_EXISTS);
    CHECK(cache.CompareAndSwap("key", "new", 0) == SLABCACHE_EXISTS);
    CHECK(cache.Value("key") == "same");
  }
}

TEST_CASE("a token is refused after a restart, and all 64 bits of it count") {
  uint64_t stale = 0;
  for (int restart = 0; restart < 20; ++restart) {
    TestCache cache("-m 1");
    REQUIRE(cache.Set("key", "value"));
    CHECK(cache.CompareAndSwap("key", "new", stale) == SLABCACHE_EXISTS);
    stale = cache.Get("key")->cas;
    for (int bit = 0; bit < 64; ++bit) {
      REQUIRE(cache.Delete("key", stale ^ uint64_t{1} << bit) ==
              SLABCACHE_EXISTS);
    }
  }
}

}  // namespace
}  // namespace slabcache::testing
