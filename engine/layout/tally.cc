#include "engine/layout/tally.h"

#include <algorithm>

namespace slabcache::internal {
namespace {

// The counts since the cache was created.
Baseline<Counter> TotalOfCache(const Core& core) {
  Baseline<Counter> total = {.gets = core.misses()};
  for (uint32_t number = 0; number < core.writer_slots.count(); ++number) {
    total.counters += core.writer_slots[number].counters;
  }
  return total;
}

Baseline<ClassCounter> TotalOfClass(const Core& core, ClassId id) {
  Baseline<ClassCounter> total = {.gets = core.hits(id)};
  for (uint32_t number = 0; number < core.writer_slots.count(); ++number) {
    total.counters += core.writer_slots.ChunkCachesOf(number)[id].counters;
  }
  return total;
}

// A reset may have come after the total was read.
template <typename Name>
Baseline<Name> Since(const Baseline<Name>& baseline, Baseline<Name> total) {
  auto subtract = [](uint64_t& count, const uint64_t& before) {
    count -= std::min(count, Load(before));
  };
  subtract(total.gets, baseline.gets);
  for (size_t i = 0; i < total.counters.values.size(); ++i) {
    subtract(total.counters.values[i], baseline.counters.values[i]);
  }
  return total;
}

template <typename Name>
void Set(Baseline<Name>& baseline, const Baseline<Name>& total) {
  Store(baseline.gets, total.gets);
  for (size_t i = 0; i < total.counters.values.size(); ++i) {
    Store(baseline.counters.values[i], total.counters.values[i]);
  }
}

ClassTally AddUpClass(const Core& core, ClassId id) {
  int64_t items = 0;
  int64_t bytes = 0;
  int64_t used_chunks = core.slabs.allocated_chunks(id);
  for (uint32_t number = 0; number < core.writer_slots.count(); ++number) {
    const ChunkCache& cache = core.writer_slots.ChunkCachesOf(number)[id];
    used_chunks -= Load(cache.free.count);
    items = static_cast<int64_t>(items + Load(cache.items));
    bytes = static_cast<int64_t>(bytes + Load(cache.bytes));
  }
  // It may have seen an item leave one slot, but not arrive in another.
  auto at_least_zero = [](int64_t level) -> uint64_t {
    return std::max<int64_t>(level, 0);
  };
  const Baseline<ClassCounter> counts =
      Since(core.baseline(id), TotalOfClass(core, id));
  const uint64_t pages = core.slabs.pages(id);
  return {pages,
          std::min(at_least_zero(used_chunks),
                   pages * core.classes()[id].chunks_per_page),
          at_least_zero(items),
          at_least_zero(bytes),
          counts.gets,
          counts.counters};
}

}  // namespace

ClassTally& ClassTally::operator+=(const ClassTally& other) {
  pages += other.pages;
  used_chunks += other.used_chunks;
  items += other.items;
  bytes += other.bytes;
  get_hits += other.get_hits;
  counters += other.counters;
  return *this;
}

Tally AddUp(const Core& core) {
  Tally tally;
  tally.classes.resize(core.classes().table_size());
  for (ClassId id = 0; id < tally.classes.size(); ++id) {
    const ClassTally& sum = tally.classes[id] = AddUpClass(core, id);
    if (core.classes().HoldsItems(id)) {
      tally.total += sum;
    } else {
      // A reader's page may have changed class by the time it counts its hit.
      tally.total += {.get_hits = sum.get_hits, .counters = sum.counters};
    }
  }
  const Baseline<Counter> counts = Since(core.baseline(), TotalOfCache(core));
  tally.counters = counts.counters;
  tally.get_misses = counts.gets;
  tally.free_pages = core.slabs.free_pages();
  tally.buckets = core.index.state().buckets();
  tally.recoveries = Load(core.header().recoveries);
  tally.eviction_age_ms = core.eviction_ages.MedianMilliseconds();
  return tally;
}

void ResetTally(Core& core) {
  core.eviction_ages.Forget();
  Set(core.baseline(), TotalOfCache(core));
  for (ClassId id = 0; id < core.classes().table_size(); ++id) {
    Set(core.baseline(id), TotalOfClass(core, id));
  }
}

}  // namespace slabcache::internal
