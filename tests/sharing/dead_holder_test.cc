// A write that meets a dead process's lock partway must take effect exactly
// once.
#include <functional>
#include <optional>
#include <string>

#include "doctest/doctest.h"
#include "engine/layout/runtime_layout.h"
#include "tests/sharing/cache_path.h"
#include "tests/support/mapped_cache.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

struct Change {
  std::string name;
  std::function<Status(Cache&)> make;
  std::optional<std::string> result;  // The value was "10".
};

void HoldInnerLocksAsTheDead(const CachePath& file) {
  constexpr internal::ParticipantId kDead = 0x80000001;
  const auto image = MapCache(file.path());
  internal::Core& core = image->core;
  const internal::RuntimeRegions runtime = internal::RuntimeLayout::Locate(
      core.At(core.regions.runtime), core.settings, core.classes());
  for (size_t id = 1; id < core.classes().table_size(); ++id) {
    runtime.slabs.classes[id].lock = kDead;
  }
  runtime.slabs.pool->lock = kDead;
  *runtime.journal_lock = kDead;
}

TEST_CASE("a write that meets a dead holder's lock takes effect once") {
  const std::string large(20'000, 'v');
  const Change changes[] = {
      {"delete", [](Cache& cache) { return cache.Delete("key"); }, {}},
      {"expire", [](Cache& cache) { return cache.Touch("key", -1ms); }, {}},
      {"overwrite", [](Cache& cache) { return cache.Set("key", "20"); }, "20"},
      {"grow", [&](Cache& cache) { return cache.Set("key", large); }, large},
      {"append", [](Cache& cache) { return cache.Append("key", "0"); }, "100"},
      {"increment",
       [](Cache& cache) { return cache.Increment("key").status(); }, "11"},
  };
  for (const Eviction mode : kModes) {
    for (const Change& change : changes) {
      CAPTURE(mode);
      CAPTURE(change.name);
      const CachePath file;
      Cache cache = file.Open(Small(mode));
      REQUIRE(cache.Set("key", "10"));
      HoldInnerLocksAsTheDead(file);
      CHECK(change.make(cache) == SLABCACHE_OK);
      const Result<Item> item = cache.Get("key");
      CHECK((item ? std::optional(item->value) : std::nullopt) ==
            change.result);
    }
  }
}

}  // namespace
}  // namespace slabcache::testing
