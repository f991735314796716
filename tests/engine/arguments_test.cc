// Bad options and arguments: each is named, and changes nothing.
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

void CheckRejected(slabcache_status status, const std::string& cause) {
  CHECK(status == SLABCACHE_INVALID_ARGUMENT);
  CHECK(doctest::String(slabcache_message(status)) ==
        doctest::Contains(cause.c_str()));
}

TEST_CASE("a bad option is named") {
  const std::pair<std::string, const char*> kCases[] = {
      {"-m 0", "-m is 0 bytes, but must be 1 MiB to 32 GiB"},
      {"-m 1023k", "-m is 1023 KiB"},
      {"-m 33g", "-m is 33 GiB"},
      {"-m -1", "-m: '-1' is not a size"},
      {"-m 1e30", "-m: '1e30' is not a size"},
      {"-m nan", "-m: 'nan' is not a size"},
      {"-m 64x", "-m: '64x' is not a size"},
      {"-m", "-m: needs a SIZE"},
      {"-m 1 -m 2", "-m: is given more than once"},
      {"-f 1.0", "-f is 1, but must be a finite number above 1"},
      {"-f 0.5", "-f is 0.5"},
      {"-f -2", "-f is -2"},
      {"-f nan", "-f is nan"},
      {"-f inf", "-f is inf"},
      {"-f fast", "-f: 'fast' is not a number"},
      {"-n 0", "-n is 0 bytes, but must be from 16 bytes"},
      {"-n 8193 --page-size 8k", "to 8 KiB (a page"},
      {"-n 600000", "-n is 600000 bytes"},
      {"--page-size 5000", "must be a power of two from 4 KiB to 1 MiB"},
      {"--page-size 2k", "--page-size is 2 KiB"},
      {"--page-size 2m", "--page-size is 2 MiB"},
      {"-m 2 --page-size 1m", "small enough that -m (2 MiB) holds"},
      {"-m 32g --page-size 4k", "--page-size is 4 KiB, but must be large"},
      {"-I 0", "-I is 0 bytes"},
      {"-I 33m", "-I is 33 MiB, but must be from 1 byte to 32 MiB"},
      {"--eviction=fifo", "'fifo' is not segmented, lru or none"},
      {"-M --eviction=lru", "-M: contradicts --eviction"},
      {"--eviction=lru -M", "-M: contradicts --eviction"},
      {"--eviction=", "--eviction: needs a POLICY"},
      {"--allow-other-users=maybe", "'maybe' is not true or false"},
      {"--memory 64", "'--memory' is not an option"},
      {"-Mx", "'-x' is not an option"},
      {"64", "'64' is not an option"},
      {"-- -M", "'--' is not an option"},
      {"-m ''", "-m: '' is not a size"},
      {"-m '2", "-m: ''2' is not a size"},
      // One value each, as Python's shlex.quote() writes them.
      {"-m '2 -M'", "-m: '2 -M' is not a size"},
      {R"(--eviction 'it'"'"'s')", "--eviction: 'it's' is not"},
      {"--help", "--help"},
      {std::string(5000, ' '), "options are longer than 4096 bytes"},
  };
  for (const auto& bad : kCases) {
    CAPTURE(bad.first);
    auto* cache = reinterpret_cast<slabcache_t*>(1);
    CheckRejected(slabcache_open(nullptr, bad.first.c_str(), &cache),
                  bad.second);
    CHECK(cache == nullptr);
  }
  CHECK(
      Cache::Open({.growth_factor = NAN}).status().message().starts_with("-f"));
  CHECK_THROWS_WITH_AS(Cache::Open({.memory_limit = 64}).value(),
                       doctest::Contains("-m is 64 bytes"), std::runtime_error);
}

TEST_CASE("options may be written in any usual way") {
  for (const char* text :
       {"-m 2", "-m2", " -m\t2\n", "-m 2m", "-m 2MB", "-m 2MiB", "-m 2048k",
        "-m 2097152b", "-m '2 MiB'", "-m \"2\"", "-m='2'", "'-m' 2", "-Mm2",
        "-MMm 2", "-m2 --allow-other-users=false"}) {
    CAPTURE(text);
    CHECK(TestCache(text).Setting("maxbytes") == 2 * kMiB);
  }
  for (const char* text :
       {"--eviction lru", "--eviction=lru", "--eviction='lru'",
        "--eviction= lru", "-M=false --eviction=LRU"}) {
    CAPTURE(text);
    CHECK(TestCache(text).Group("settings")["eviction_policy"] == "lru");
  }
  for (const char* text : {"-f 1.25", "-f+125e-2", "-f 0x1.4p0"}) {
    CAPTURE(text);
    CHECK(TestCache(text).Group("settings")["growth_factor"] == "1.25");
  }
  CHECK(TestCache("-m 1.5").Setting("maxbytes") == 1536 * kKiB);
  CHECK(TestCache("-M --eviction NONE").Group("settings")["evictions"] ==
        "off");
  const TestCache defaults("");
  CHECK(defaults.Setting("maxbytes") == 64 * kMiB);
  CHECK(defaults.Setting("item_size_max") == 8 * kMiB);
  CHECK(defaults.Setting("chunk_size") <= 48);
  CHECK(defaults.Group("settings")["eviction_policy"] == "segmented");
}

TEST_CASE("typed options mean what their text does") {
  const Options options = {3 * kMiB, 1.5, 64, 16 * kKiB, 5000, Eviction::kLru};
  const TestCache text(
      "-m 3 -f 1.5 -n 64 --page-size 16k -I 5000 --eviction lru");
  for (const Statistic& row : *Cache::Open(options)->Stats("settings")) {
    CHECK(row.value == text.Group("settings").at(row.name));
  }
}

slabcache_status LoadNothing(void*, const void**, slabcache_item*) {
  return SLABCACHE_OK;
}

// The arguments of any call, which are sound until a test spoils one.
struct Arguments {
  slabcache_t* cache;
  const char* key;
  size_t size;
  char* bytes;
  void** value;
  uint64_t* number;
};

struct Function {
  const char* name;
  // Which it takes beside the cache: a key, bytes, or a place for a value or
  // for a number.
  std::string_view takes;
  slabcache_status (*call)(const Arguments&);
};

#define CALL(name, takes, ...)                                        \
  Function {                                                          \
    #name, takes, [](const Arguments& with) {                         \
      return slabcache_##name(with.cache __VA_OPT__(, ) __VA_ARGS__); \
    }                                                                 \
  }
#define KEY with.key, with.size

const Function kFunctions[] = {
    CALL(get, "kb", KEY, with.bytes, 1, nullptr),
    CALL(get_allocated, "kv", KEY, with.value, nullptr),
    CALL(get_and_touch, "kb", KEY, -1, with.bytes, 1, nullptr),
    CALL(set, "kb", KEY, with.bytes, 1, 0, 0),
    CALL(add, "kb", KEY, with.bytes, 1, 0, 0),
    CALL(replace, "kb", KEY, with.bytes, 1, 0, 0),
    CALL(cas, "kb", KEY, with.bytes, 1, 0, 0, 1),
    CALL(append, "kb", KEY, with.bytes, 1),
    CALL(prepend, "kb", KEY, with.bytes, 1),
    CALL(incr, "k", KEY, 1, nullptr),
    CALL(decr, "k", KEY, 1, nullptr),
    CALL(touch, "k", KEY, -1),
    CALL(delete, "k", KEY),
    CALL(delete_cas, "k", KEY, 1),
    CALL(delete_prefix, "b", with.bytes, 1, nullptr),
    CALL(flush_all, "", 0),
    CALL(load_begin, "kvn", KEY, 1, 0, with.value, nullptr, with.number),
    CALL(load_finish, "kb", KEY, with.bytes, 1, 0, 0, 1),
    CALL(load_abandon, "k", KEY, 1),
    CALL(get_or_load, "kv", KEY, 1, LoadNothing, nullptr, with.value, nullptr),
    CALL(stat, "n", "pid", with.number),
    CALL(stats_reset, ""),
    CALL(snapshot, "", "unwritten"),
    CALL(check, ""),
};

TEST_CASE("a bad argument is named, and changes nothing") {
  TestCache cache("-m 1");
  REQUIRE(cache.Set("key", "5"));
  auto before = cache.Group("");
  char byte = 'k';
  void* value = nullptr;
  uint64_t number = 0;
  const std::string long_key(SLABCACHE_MAX_KEY_SIZE + 1, 'k');
  for (const Function& function : kFunctions) {
    const std::string name = function.name;
    CAPTURE(name);
    auto check = [&](auto spoil, const char* cause) {
      Arguments with = {cache.handle(), "key", 3, &byte, &value, &number};
      spoil(with);
      CheckRejected(function.call(with), cause);
    };
    check([](Arguments& with) { with.cache = nullptr; }, "the cache is null");
    for (const char taken : function.takes) {
      if (taken == 'k') {
        check([](Arguments& with) { with.key = nullptr; }, "the key is null");
        check([](Arguments& with) { with.size = 0; },
              "the key's size is 0, but must be 1 to 8192");
        check([](Arguments& with) { with.size = SIZE_MAX; }, "size is 184");
        check(
            [&](Arguments& with) {
              with.key = long_key.data();
              with.size = long_key.size();
            },
            "the key's size is 8193");
      } else if (taken == 'b') {
        check([](Arguments& with) { with.bytes = nullptr; }, "is null");
      } else if (taken == 'v') {
        check([](Arguments& with) { with.value = nullptr; },
              "the place for the value is null");
      } else {
        check([](Arguments& with) { with.number = nullptr; }, "the place for");
      }
    }
  }
  auto after = cache.Group("");
  after["time"] = before["time"];
  CHECK(after == before);
  CHECK(cache.Value("key") == "5");
}

TEST_CASE("the remaining calls check their arguments too") {
  const TestCache owner("-m 1");
  slabcache_t* cache = owner.handle();
  slabcache_t* opened = nullptr;
  CheckRejected(slabcache_open(nullptr, "", nullptr),
                "the place for the cache");
  CheckRejected(slabcache_open("", "", &opened), "the path is empty");
  CheckRejected(
      slabcache_open_with_clock(nullptr, "", nullptr, nullptr, &opened),
      "the clock is null");
  slabcache_origin origin;
  CheckRejected(slabcache_get_origin(nullptr, &origin), "the cache is null");
  CheckRejected(slabcache_get_origin(cache, nullptr), "for the origin is null");
  CheckRejected(slabcache_snapshot(cache, nullptr), "the path is null");

  slabcache_lookup lookups[] = {{"a", 1}, {"b", 0}, {"c", 1, nullptr, 9}};
  CheckRejected(slabcache_get_many(nullptr, lookups, 1), "the cache is null");
  CheckRejected(slabcache_get_many(cache, nullptr, 1), "lookups is null");
  CheckRejected(slabcache_get_many(cache, lookups, 2), "the key's size is 0");
  CheckRejected(slabcache_get_many(cache, lookups + 2, 1), "buffer is null");
  CHECK(owner.Count("cmd_get") == 0);

  void* value = nullptr;
  uint64_t number = 0;
  CheckRejected(
      slabcache_load_begin(cache, "k", 1, 0, 0, &value, nullptr, &number),
      "the lease's time limit is 0, but must be positive");
  CheckRejected(slabcache_get_or_load(cache, "k", 1, -1, LoadNothing, nullptr,
                                      &value, nullptr),
                "the lease's time limit is -1");
  CheckRejected(slabcache_get_or_load(cache, "k", 1, 1, nullptr, nullptr,
                                      &value, nullptr),
                "the loader is null");

  slabcache_keys_t* keys = nullptr;
  slabcache_entry entry;
  CheckRejected(slabcache_keys_open(nullptr, "", 0, &keys),
                "the cache is null");
  CheckRejected(slabcache_keys_open(cache, nullptr, 1, &keys), "the prefix");
  CheckRejected(slabcache_keys_open(cache, "", 0, nullptr), "for the listing");
  CheckRejected(slabcache_keys_next(nullptr, &entry), "the listing is null");
  REQUIRE(slabcache_keys_open(cache, nullptr, 0, &keys) == SLABCACHE_OK);
  CheckRejected(slabcache_keys_next(keys, nullptr), "for the entry is null");
  slabcache_keys_close(keys);

  char* text = nullptr;
  CheckRejected(slabcache_stats(nullptr, "", &text), "the cache is null");
  CheckRejected(slabcache_stats(cache, "", nullptr), "for the text is null");
  CheckRejected(slabcache_stats(cache, "x\n", &text),
                "'x\\n' is not items, slabs, sizes or settings");
  CheckRejected(slabcache_stat(cache, nullptr, &number), "the name is null");
  CheckRejected(slabcache_stat(cache, "hits", &number),
                "'hits' is not the name");
}

TEST_CASE("an absurd size is refused before any byte is read") {
  TestCache cache("-m 1");
  REQUIRE(cache.Set("k", "kept"));
  for (const size_t size : {SIZE_MAX / 2, SIZE_MAX - 3, SIZE_MAX}) {
    CHECK(slabcache_append(cache.handle(), "k", 1, "", size) ==
          SLABCACHE_TOO_LARGE);
    CHECK(slabcache_replace(cache.handle(), "k", 1, "", size, 0, 0) ==
          SLABCACHE_TOO_LARGE);
  }
  CHECK(cache.Value("k") == "kept");
}

TEST_CASE("a message is its own thread's") {
  const slabcache_status status = slabcache_check(nullptr);
  std::thread([] {
    CheckRejected(slabcache_open(nullptr, "", nullptr), "the place");
  }).join();
  CheckRejected(status, "the cache is null");
}

}  // namespace
}  // namespace slabcache::testing
