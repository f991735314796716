#include "engine/layout/tally.h"

#include <algorithm>

namespace slabcache::internal {

ClassTally& ClassTally::operator+=(const ClassTally& other) {
  pages += other.pages;
  used_chunks += other.used_chunks;
  items += other.items;
  bytes += other.bytes;
  get_hits += other.get_hits;
  events += other.events;
  return *this;
}

Tally AddUp(const Core& core) {
  Tally tally;
  tally.classes.resize(core.classes().table_size());
  for (uint32_t number = 0; number < core.writer_slots.count(); ++number) {
    tally.events += core.writer_slots[number].events;
  }
  for (size_t id = 0; id < tally.classes.size(); ++id) {
    ClassTally& sum = tally.classes[id];
    sum.pages = core.slabs.pages(id);
    sum.used_chunks = core.slabs.chunks_out(id);
    sum.get_hits = core.read_counters.hits(id);
    for (uint32_t number = 0; number < core.writer_slots.count(); ++number) {
      const ChunkCache& cache = core.writer_slots.ChunkCachesOf(number)[id];
      sum.used_chunks -= std::min<uint64_t>(cache.free.count, sum.used_chunks);
      sum.items += cache.items;
      sum.bytes += cache.bytes;
      sum.events += cache.events;
    }
    if (core.classes().HoldsItems(id)) {
      tally.total += sum;
    } else {
      // A reader's page may have changed class by the time it counts its hit.
      tally.total += {.get_hits = sum.get_hits, .events = sum.events};
    }
  }
  tally.get_misses = core.read_counters.misses();
  tally.free_pages = core.slabs.free_pages();
  tally.buckets = core.index.state().buckets();
  tally.recoveries = core.header->recoveries;
  return tally;
}

void ResetTally(const Core& core) {
  core.read_counters.ZeroHitsAndMisses();
  for (uint32_t number = 0; number < core.writer_slots.count(); ++number) {
    core.writer_slots[number].events = {};
    for (size_t id = 0; id < core.classes().table_size(); ++id) {
      core.writer_slots.ChunkCachesOf(number)[id].events = {};
    }
  }
}

}  // namespace slabcache::internal
