// Where each component's runtime state lies in the mapping. The table is in
// runtime_layout.cc.
#ifndef SLABCACHE_ENGINE_LAYOUT_RUNTIME_LAYOUT_H_
#define SLABCACHE_ENGINE_LAYOUT_RUNTIME_LAYOUT_H_

#include <cstdint>

#include "engine/counters/counters.h"
#include "engine/counters/eviction_ages.h"
#include "engine/counters/read_counters.h"
#include "engine/events/tap.h"
#include "engine/format/header.h"
#include "engine/index/index.h"
#include "engine/items/expiry_hints.h"
#include "engine/items/tag_hints.h"
#include "engine/slots/recovery_log.h"
#include "engine/slots/writer_slots.h"
#include "lru/policy.h"
#include "slab/size_classes.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

// The progress of emptying a page; see engine/memory/rebalancer.h.
struct RebalancerState {
  LockWord lock;
  uint32_t position;  // The draining page's next chunk to examine.
};

struct RuntimeRegions {
  Slabs::Regions slabs;
  Index::Regions index;
  Time* latest_time;
  ParticipantId* row_owners;
  ReadCounters::Regions read_counters;
  RecoveryLog::State* recovery_log;
  WriterSlots::Regions writer_slots;
  Baseline<Counter>* baseline;
  Baseline<ClassCounter>* class_baselines;
  EvictionAges::State* eviction_ages;
  Tap::State* tap;
  ExpiryHints::Regions expiry;
  TagHints::Regions tag_hints;
  LockWord* journal_lock;
  LockWord* item_sum_lock;
  RebalancerState* rebalancer;
  Policy::Regions policy;
};

struct RuntimeLayout {
  RuntimeLayout(const Settings& settings, const SizeClasses& classes);
  explicit RuntimeLayout(const Plan& plan);

  // Requires `size` bytes at `start`, which is on a cache line's boundary.
  static RuntimeRegions Locate(char* start, const Settings& settings,
                               const SizeClasses& classes);
  // Copies each region to the start of its place in a larger cache.
  static void CopyAllButMarks(const char* from, const Settings& smaller,
                              char* to, const Settings& larger,
                              const SizeClasses& classes);

  uint64_t size = 0;
  // When the state moves, this much of the old copy keeps its space. It is all
  // that a process touches before it learns of the move.
  uint64_t kept_size = 0;
  uint64_t marks_offset = 0;
  // Processes share a cache only if they agree on this. It is never 0.
  uint64_t signature = 0;
};

// More slots let more threads write at once, and cost about 12 KiB each.
uint32_t WriterSlotCount(const Settings& settings);
// Rows cost about 2 KiB each, and twice that with `lru`.
uint32_t ThreadRowCount(const Settings& settings);

Policy::Kind PolicyKind(Eviction eviction);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_LAYOUT_RUNTIME_LAYOUT_H_
