// A cache's counters, added up over its writer slots.
#ifndef SLABCACHE_ENGINE_LAYOUT_TALLY_H_
#define SLABCACHE_ENGINE_LAYOUT_TALLY_H_

#include <cstdint>
#include <vector>

#include "engine/counters/counters.h"
#include "engine/layout/core.h"

namespace slabcache::internal {

struct ClassTally {
  uint64_t pages = 0;
  uint64_t used_chunks = 0;
  uint64_t items = 0;  // Expired ones too, until they are reclaimed.
  uint64_t bytes = 0;  // Of those items, headers included.
  uint64_t get_hits = 0;
  Counts<ClassCounter> counters = {};

  ClassTally& operator+=(const ClassTally& other);
};

struct Tally {
  std::vector<ClassTally> classes;  // Indexed by ClassId.
  ClassTally total;                 // Of the classes that hold items.
  Counts<Counter> counters = {};
  uint64_t get_misses = 0;
  uint64_t free_pages = 0;
  uint64_t buckets = 0;
  uint64_t recoveries = 0;
  uint64_t eviction_age_ms = 0;
};

// Neither takes a lock. A write in progress may show in some figures and not
// yet in others. Counts are exact, except that a get may go uncounted while the
// cache grows.
Tally AddUp(const Core& core);
// Zeroes the counters.
void ResetTally(Core& core);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_LAYOUT_TALLY_H_
