// Size classes, and values at the edges of their chunks.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "slab/size_classes.h"
#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

using internal::ChunkSizes;
using internal::SizeClasses;

TEST_CASE("any factor gives growing classes that reach the top") {
  for (const uint32_t page : {4096, 8192, 65'536, 1 << 20}) {
    for (const uint32_t smallest : {16, 48, 49, 1000, 4096}) {
      for (const double factor :
           {1 + 1e-9, 1.01, 1.08, 1.25, 2.0, 1e4, 1e300}) {
        CAPTURE(page);
        CAPTURE(smallest);
        CAPTURE(factor);
        const std::vector<uint32_t> sizes = ChunkSizes(page, smallest, factor);
        REQUIRE(std::ranges::is_sorted(sizes, std::less()));
        REQUIRE((std::ranges::adjacent_find(sizes) == sizes.end()));
        CHECK(internal::AreChunkSizes(page, sizes));
        CHECK(sizes.front() >= smallest);
        CHECK(sizes.front() <= smallest + 8);
        CHECK(sizes.back() >= std::min(page / 8, internal::kMaxChunkSize));

        const SizeClasses classes(page, sizes);
        for (uint32_t id = 1; id <= sizes.size(); ++id) {
          REQUIRE(classes.For(sizes[id - 1]) == id);
          REQUIRE(classes.For(id == 1 ? 1 : sizes[id - 2] + 1) == id);
        }
      }
    }
  }
}

TEST_CASE("a finer factor leaves no wide gap below the largest classes") {
  const std::vector<uint32_t> sizes = ChunkSizes(1 << 20, 48, 1.01);
  for (size_t i = 1; sizes[i] < 8192; ++i) {
    REQUIRE(sizes[i] <= sizes[i - 1] * 1.02 + 8);
  }
}

TEST_CASE("a value of any size round-trips, and leaves its neighbours alone") {
  for (const std::string& mode : kModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 4 --page-size 4k");
    // Through every class and into chains of three. Each size is written twice:
    // the second time between two neighbours, and with flags.
    const uint64_t end = 2 * cache.Setting("slab_chunk_max") + 100;
    for (size_t size = 0; size < end; ++size) {
      CAPTURE(size);
      for (const char* key : {"a", "b", "c"}) REQUIRE(cache.Put(key, size));
      const std::string value = MakeValue("b", 1, size < 4 ? 0 : size - 4);
      REQUIRE(cache.Set("b", value, {.flags = UINT32_MAX}));
      REQUIRE(
          (cache.Holds("a") && cache.Value("b") == value && cache.Holds("c")));
    }
  }
}

TEST_CASE("a value of exactly -I is stored, whatever the cache held") {
  const std::string key(SLABCACHE_MAX_KEY_SIZE, 'k');
  for (const std::string& mode : kEvictingModes) {
    for (const char* shape :
         {" -m 1", " -m 2 -I 1m", " -m 1 -f 10000", " -m 1 -f 1.01 -n 16",
          " -m 1 --page-size 128k", " -m 1 -n 4096 --page-size 4k",
          " -m 1 -n 5000", " -m 5 --page-size 1m"}) {
      const std::string options = mode + shape;
      CAPTURE(options);
      TestCache cache(options);
      const uint64_t largest = cache.Setting("item_size_max");
      for (const size_t small_size : {0, 3000}) {
        cache.Fill('s', small_size);
        for (uint64_t version = 0; version < 3; ++version) {
          const std::string value = MakeValue(key, version, largest);
          REQUIRE(cache.Set(key, value, {.flags = 1}) == SLABCACHE_OK);
          CHECK((cache.Value(key) == value));
        }
      }
      CHECK(cache.Put("other", largest + 1) == SLABCACHE_TOO_LARGE);
    }
  }
}

TEST_CASE("a set succeeds when there are more classes than pages") {
  for (const std::string& mode : kEvictingModes) {
    TestCache cache(mode + " -m 1 -f 1.01 --page-size 128k");
    for (uint64_t i = 0; i < 5000; ++i) {
      REQUIRE(cache.Put(Key('k', i), i * 7919 % 20'000) == SLABCACHE_OK);
      REQUIRE(cache.Holds(Key('k', i)));
    }
  }
}

}  // namespace
}  // namespace slabcache::testing
