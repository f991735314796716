// Options, settings and statistics as structs, from callers whose headers are
// older than, newer than and the same as the library's.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "tests/engine/test_cache.h"
#include "tests/support/scratch.h"

namespace slabcache::testing {
namespace {

// The struct as a later release's header might have it.
template <typename Struct>
struct Newer {
  Struct known;
  uint64_t added;
};

Result<Cache> Open(const slabcache_options* options) {
  slabcache_t* handle = nullptr;
  Status status(slabcache_open_with_options(nullptr, options, &handle));
  if (!status) return status;
  return Cache(handle);
}

void CheckRejected(const Status& status, const char* cause) {
  CHECK(status == SLABCACHE_INVALID_ARGUMENT);
  CHECK(doctest::String(std::string(status.message()).c_str()) ==
        doctest::Contains(cause));
}

TEST_CASE("each option reaches the settings, from C, C++ and text") {
  const slabcache_options options = {.size = sizeof options,
                                     .memory_limit = 3 * kMiB,
                                     .growth_factor = 1.5,
                                     .min_chunk_size = 60,
                                     .page_size = 16 * kKiB,
                                     .max_value_size = 5000,
                                     .eviction = SLABCACHE_EVICTION_NONE};
  const Options in_cpp = {3 * kMiB, 1.5, 60, 16 * kKiB, 5000, Eviction::kNone};
  for (const slabcache_settings& settings :
       {*Open(&options)->GetSettings(), *Cache::Open(in_cpp)->GetSettings(),
        *TestCache(in_cpp.ToString()).GetSettings()}) {
    CHECK(settings.memory_limit == 3 * kMiB);
    CHECK(settings.growth_factor == 1.5);
    CHECK(settings.min_chunk_size == 60);
    CHECK(settings.page_size == 16 * kKiB);
    CHECK(settings.max_value_size == 5000);
    CHECK(settings.eviction == SLABCACHE_EVICTION_NONE);
    CHECK(settings.smallest_chunk_size == 64);
    CHECK(settings.largest_chunk_size == 8 * kKiB);
  }
}

TEST_CASE("an option that is 0 is the default, or the file's") {
  const slabcache_options zeros = {.size = sizeof zeros};
  for (const slabcache_settings& settings :
       {*Open(nullptr)->GetSettings(), *Open(&zeros)->GetSettings()}) {
    CHECK(settings.memory_limit == 64 * kMiB);
    CHECK(settings.eviction == SLABCACHE_EVICTION_SEGMENTED);
  }

  const ScratchFolder folder;
  const std::string path = folder.Path("cache");
  REQUIRE(Cache::OpenFile(path,
                          {.memory_limit = kMiB, .eviction = Eviction::kLru}));
  const slabcache_settings settings = *Cache::OpenFile(path)->GetSettings();
  CHECK(settings.memory_limit == kMiB);
  CHECK(settings.eviction == SLABCACHE_EVICTION_LRU);
  // Asking for the default is not the same as leaving the option out.
  CHECK(Cache::OpenFile(path, {.eviction = Eviction::kSegmented})->changes() ==
        SLABCACHE_RECONFIGURED);

  std::filesystem::permissions(path, std::filesystem::perms::all);
  CHECK(Cache::OpenFile(path).status() == SLABCACHE_UNSAFE_FILE);
  CHECK(Cache::OpenFile(path, {.allow_other_users = true}));
}

TEST_CASE("a bad typed option is named, an explicit 0 included") {
  const std::pair<Options, const char*> kCases[] = {
      {{.memory_limit = 0}, "-m is 0"},
      {{.growth_factor = 0.0}, "-f is 0"},
      {{.growth_factor = NAN}, "-f is nan"},
      {{.min_chunk_size = 0}, "-n is 0"},
      {{.page_size = 0}, "--page-size is 0"},
      {{.max_value_size = 0}, "-I is 0"},
      {{.eviction = static_cast<Eviction>(3)}, "--eviction is"},
      {{.eviction = static_cast<Eviction>(UINT32_MAX)}, "--eviction is"},
  };
  for (const auto& [options, cause] : kCases) {
    CheckRejected(Cache::Open(options).status(), cause);
  }
}

TEST_CASE("options beyond a shorter struct take their defaults") {
  const slabcache_options options = {
      .size = offsetof(slabcache_options, growth_factor),
      .memory_limit = 2 * kMiB,
      .growth_factor = 2,
      .eviction = 99};
  const slabcache_settings settings = *Open(&options)->GetSettings();
  CHECK(settings.memory_limit == 2 * kMiB);
  CHECK(settings.growth_factor == 1.08);
}

TEST_CASE("an option that is newer than the library must be 0") {
  Newer<slabcache_options> options = {{sizeof options, kMiB}, 0};
  CHECK(Open(&options.known)->GetSettings()->memory_limit == kMiB);
  options.added = uint64_t{1} << 63;
  CheckRejected(Open(&options.known).status(), "does not have");
}

TEST_CASE("a shorter struct is filled up to its size, and no further") {
  const TestCache cache("-m 1");
  slabcache_settings settings = {
      .size = offsetof(slabcache_settings, growth_factor), .growth_factor = 7};
  REQUIRE(slabcache_get_settings(cache.handle(), &settings) == SLABCACHE_OK);
  CHECK(settings.size == offsetof(slabcache_settings, growth_factor));
  CHECK(settings.memory_limit == kMiB);
  CHECK(settings.growth_factor == 7);
}

TEST_CASE("a longer struct is told how much of it was filled") {
  const TestCache cache("-m 1");
  Newer<slabcache_statistics> statistics = {{sizeof statistics}, 7};
  REQUIRE(slabcache_get_statistics(cache.handle(), &statistics.known) ==
          SLABCACHE_OK);
  CHECK(statistics.known.size == sizeof(slabcache_statistics));
  CHECK(statistics.known.limit_maxbytes == kMiB);
  CHECK(statistics.added == 0);
}

TEST_CASE("a size that no struct has is refused") {
  const TestCache cache("-m 1");
  for (const uint64_t size : {uint64_t{0}, uint64_t{12}, kMiB}) {
    CAPTURE(size);
    const slabcache_options options = {size};
    CheckRejected(Open(&options).status(), "size field is");
    slabcache_statistics statistics = {size};
    CheckRejected(Status(slabcache_get_statistics(cache.handle(), &statistics)),
                  "size field is");
    CHECK(statistics.size == size);
    CHECK(statistics.pid == 0);
  }
}

TEST_CASE("the typed calls name a null argument") {
  const TestCache cache("-m 1");
  CheckRejected(Status(slabcache_open_with_options(nullptr, nullptr, nullptr)),
                "the place for the cache is null");
  CheckRejected(Status(slabcache_get_statistics(cache.handle(), nullptr)),
                "the place for the statistics is null");
  CheckRejected(
      Status(slabcache_get_class_statistics(cache.handle(), 1, nullptr)),
      "the place for the statistics is null");
  CheckRejected(Status(slabcache_get_settings(cache.handle(), nullptr)),
                "the place for the settings is null");
  const Cache none(nullptr);
  CheckRejected(none.GetStatistics().status(), "the cache is null");
  CheckRejected(none.GetClassStatistics(1).status(), "the cache is null");
  CheckRejected(none.GetSettings().status(), "the cache is null");
}

TEST_CASE("the size classes are numbered from 1, and add up to the whole") {
  TestCache cache("-m 1 -f 2");
  for (uint64_t i = 0; i < 5000; ++i) REQUIRE(cache.Put(Key('k', i), i));
  const slabcache_settings settings = *cache.GetSettings();
  std::map<uint32_t, uint64_t> listed;
  REQUIRE(cache.ForEachKey(
      "", [&listed](const KeyInfo& key) { ++listed[key.slab_class]; }));

  uint64_t bytes = 0;
  uint64_t evictions = 0;
  for (uint32_t number = 1; number <= settings.class_count; ++number) {
    const slabcache_class_statistics one = *cache.GetClassStatistics(number);
    CHECK(one.number == listed[number]);
    bytes += one.mem_requested;
    evictions += one.evicted;
  }
  CHECK(bytes == cache.GetStatistics()->bytes);
  CHECK(evictions == cache.GetStatistics()->evictions);
  CHECK(evictions > 0);

  CHECK(cache.GetClassStatistics(settings.class_count)->chunk_size ==
        settings.largest_chunk_size);
  CheckRejected(cache.GetClassStatistics(0).status(),
                "the size class is 0, but must be 1 to");
  CheckRejected(cache.GetClassStatistics(settings.class_count + 1).status(),
                "the size class is");
}

TEST_CASE("a vector of strings serves as keys or as parts") {
  TestCache cache("-m 1");
  const std::vector<std::string> texts = {"key", "other"};
  REQUIRE(cache.SetParts("key", texts));
  const auto items = *cache.GetMany(texts);
  CHECK((items[0]->value == "keyother" && !items[1]));
}

TEST_CASE("an allocator that gives no room is asked once, and the TTL stays") {
  TestCache cache("-m 1");
  REQUIRE(cache.Set("key", "value"));
  int calls = 0;
  const slabcache_allocator refuse = [](void* count, size_t,
                                        const slabcache_item*) -> void* {
    ++*static_cast<int*>(count);
    return nullptr;
  };
  size_t copied = 0;
  CHECK(slabcache_get_into(cache.handle(), "key", 3, 0, SIZE_MAX, refuse,
                           &calls, &copied,
                           nullptr) == SLABCACHE_BUFFER_TOO_SMALL);
  CHECK(slabcache_get_and_touch_into(cache.handle(), "key", 3, 1000, refuse,
                                     &calls,
                                     nullptr) == SLABCACHE_BUFFER_TOO_SMALL);
  CHECK(calls == 2);
  CHECK(cache.Get("key")->ttl == kForever);
}

}  // namespace
}  // namespace slabcache::testing
