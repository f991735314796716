// One process's view of a cache: each component, bound to its own part of the
// mapping. The mapping holds no pointer, so private memory, a shared file, a
// snapshot and the inspector all use the same code.
//
// Code that takes a `const Core&` only reads the cache.
#ifndef SLABCACHE_ENGINE_LAYOUT_CORE_H_
#define SLABCACHE_ENGINE_LAYOUT_CORE_H_

#include <cstddef>
#include <cstdint>

#include "engine/counters/events.h"
#include "engine/counters/read_counters.h"
#include "engine/format/header.h"
#include "engine/index/index.h"
#include "engine/items/expiry_hints.h"
#include "engine/items/item.h"
#include "engine/items/items.h"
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

  // The rest of the journal's functions require that there is one.
  bool has_journal() const { return regions.journal.size != 0; }
  Journal& journal() {
    return *reinterpret_cast<Journal*>(At(regions.journal));
  }
  // kNoChunk if there is no journal.
  Chunk journal_target() const {
    const auto* journal = reinterpret_cast<const Journal*>(At(regions.journal));
    return has_journal() ? Load(journal->target) : kNoChunk;
  }
  char* journal_item() const {
    return base_ + regions.journal.offset + sizeof(Journal);
  }
  LockWord& journal_lock() { return *runtime_.journal_lock; }

  RebalancerState& rebalancer() { return *runtime_.rebalancer; }
  Baseline<Event>& baseline() { return *runtime_.baseline; }
  const Baseline<Event>& baseline() const { return *runtime_.baseline; }
  Baseline<ClassEvent>& baseline(ClassId id) {
    return runtime_.class_baselines[id];
  }
  const Baseline<ClassEvent>& baseline(ClassId id) const {
    return runtime_.class_baselines[id];
  }

  bool IsFlushed(const Item& item) const {
    return item.cas() < Load(header_->flushed_below);
  }
  bool IsDead(const Item& item, Time now) const {
    return IsFlushed(item) || clock.HasPassed(item.deadline(), now);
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

 public:
  const Settings settings;
  const RegionTable regions;
  const RuntimeLayout runtime_layout;
  Participant& participant;

  Slabs slabs;
  Items items;
  Index index;
  Clock clock;
  ExpiryHints expiry;
  Policy policy;
  RecoveryLog recovery_log;
  WriterSlots writer_slots;
  ReadCounters read_counters;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_LAYOUT_CORE_H_
