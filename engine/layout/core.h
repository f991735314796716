// One process's view of a cache: each component, bound to its own part of the
// mapping. The mapping holds no pointer, so private memory, a shared file, a
// snapshot and the inspector all use the same code.
//
// Through a `const Core&`, items and buckets are const too.
#ifndef SLABCACHE_ENGINE_LAYOUT_CORE_H_
#define SLABCACHE_ENGINE_LAYOUT_CORE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/counters/counters.h"
#include "engine/counters/eviction_ages.h"
#include "engine/counters/read_counters.h"
#include "engine/events/tap.h"
#include "engine/format/header.h"
#include "engine/index/index.h"
#include "engine/items/expiry_hints.h"
#include "engine/items/item.h"
#include "engine/items/item_sum.h"
#include "engine/items/items.h"
#include "engine/items/journal.h"
#include "engine/items/tag_hints.h"
#include "engine/layout/runtime_layout.h"
#include "engine/slots/recovery_log.h"
#include "engine/slots/writer_slots.h"
#include "engine/time/clock.h"
#include "lru/policy.h"
#include "slab/slabs.h"
#include "sync/participant.h"

namespace slabcache::internal {

class Core {
 public:
  // Touches no memory. The plan's runtime region must be large enough for this
  // build. `header` is usually at `base`, but may be a copy.
  Core(char* base, Header* header, const Plan& plan, Participant& participant,
       const ClockSource& clock_source = {});
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  const SizeClasses& classes() const { return slabs.classes(); }

  Header& header() { return *header_; }
  const Header& header() const { return *header_; }
  char* At(const Region& region) { return base_ + region.offset; }
  const char* At(const Region& region) const { return base_ + region.offset; }
  const PageRecord& page_record(PageId page) const {
    return reinterpret_cast<const PageRecord*>(At(regions.page_records))[page];
  }

  uint64_t memory_limit() const { return Load(header_->limits.memory_limit); }
  uint64_t max_value_size() const {
    return Load(header_->limits.max_value_size);
  }
  // Whether the cache has grown out of this view, or the view was detached. Its
  // index then stays broken, and nothing may be changed through it.
  bool IsSuperseded() const {
    return Load(header_->regions.runtime.offset) != regions.runtime.offset;
  }
  bool IsCurrent() const {
    return !participant.is_closing() && !IsSuperseded();
  }

  // The pages from `first` up to `end`. The first two leave out the gaps.
  std::vector<Region> RegionsOfPages(PageId first, PageId end) const;
  uint32_t CountPages(PageId first, PageId end) const;
  Region MarksOfPages(PageId first, PageId end) const;

  RebalancerState& rebalancer() { return *runtime_.rebalancer; }
  Baseline<Counter>& baseline() { return *runtime_.baseline; }
  const Baseline<Counter>& baseline() const { return *runtime_.baseline; }
  Baseline<ClassCounter>& baseline(ClassId id) {
    return runtime_.class_baselines[id];
  }
  const Baseline<ClassCounter>& baseline(ClassId id) const {
    return runtime_.class_baselines[id];
  }

  // How many pages a full cache tries to keep free, so that a write which needs
  // one does not wait while it is emptied. Small pages empty quickly enough.
  // Its share is too small to change the hit ratio.
  uint32_t headroom() const {
    const bool is_needed =
        policy.evicts() && settings.geometry.page_size > 64 * kKiB;
    return is_needed ? slabs.usable_pages() / 256 : 0;
  }

  // A kill halfway through an overwrite loses the item, which only a file with
  // -M cannot allow.
  bool needs_journal() const {
    return journal.exists() && !participant.is_private();
  }

  uint64_t* OwnHitCounter(ClassId id) {
    return read_counters_.Own(thread_rows, id);
  }
  void CountHit(ClassId id) { read_counters_.Count(thread_rows, id); }
  void CountMiss() {
    read_counters_.Count(thread_rows, read_counters_.misses_column());
  }
  uint64_t hits(ClassId id) const {
    return read_counters_.Sum(thread_rows, id);
  }
  uint64_t misses() const {
    return read_counters_.Sum(thread_rows, read_counters_.misses_column());
  }

  bool IsFlushed(const Item& item) const {
    return item.cas() < Load(header_->flushed_below);
  }
  bool IsFlushDue(Time now) const {
    return now >= LoadAcquire(header_->flush_at);
  }

 private:
  Core(char* base, Header* header, const Plan& plan, const SizeClasses& classes,
       Participant& participant, const ClockSource& clock_source);

  char* const base_;
  Header* const header_;
  const RuntimeRegions runtime_;
  ReadCounters read_counters_;

 public:
  const Settings settings;
  const RegionTable regions;
  const Region event_ring;
  const RuntimeLayout runtime_layout;
  Participant& participant;

  Slabs slabs;
  Items items;
  Journal journal;
  ItemSum item_sum;
  Index index;
  Clock clock;
  ExpiryHints expiry;
  TagHints tag_hints;
  ThreadRows thread_rows;
  Policy policy;
  RecoveryLog recovery_log;
  WriterSlots writer_slots;
  EvictionAges eviction_ages;
  Tap tap;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_LAYOUT_CORE_H_
