// A -M cache must pack a class to free a page, and cannot reach all its chunks.
#include <cstdint>
#include <string>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/scenario.h"
#include "tests/sharing/tripwire.h"

namespace slabcache::testing {
namespace {

std::string KeyOf(uint64_t number) {
  return std::to_string(1'000'000 + number);
}

uint64_t ChunksPerPageOfLargestClass(const Cache& cache) {
  slabcache_class_statistics largest = {};
  for (uint32_t id = 1; const auto other = cache.GetClassStatistics(id); ++id) {
    if (other->number > largest.number) largest = *other;
  }
  return largest.chunks_per_page;
}

// A page this large takes many steps to empty, and only the last can stall.
TEST_CASE("free chunks that a dead writer kept do not stall a write for ever") {
  Play([](const std::string& path) {
    Cache cache = Cache::OpenFile(path, {.memory_limit = 16 * kMiB,
                                         .page_size = kMiB,
                                         .eviction = Eviction::kNone})
                      .value();
    const std::string value(200, 'v');
    uint64_t count = 0;
    while (cache.Set(KeyOf(count), value)) ++count;
    const uint64_t per_page = ChunksPerPageOfLargestClass(cache);

    Child writer([&] {
      for (uint64_t i = 0; i < 2 * per_page; ++i) {
        if (i % 2 == 1 || i >= per_page) Must(cache.Delete(KeyOf(i)));
      }
      const Tripwire fatal(value, Die);
      cache.Set(KeyOf(count), {fatal.data(), fatal.size()});
    });
    Expect(writer.Wait() == Child::kKilled,
           "the writer dies with its slot held");
    Must(cache.Set("larger", std::string(20'000, 'v')));
    Must(cache.Check());
  });
}

}  // namespace
}  // namespace slabcache::testing
