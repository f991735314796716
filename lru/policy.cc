#include "lru/policy.h"

#include <algorithm>

namespace slabcache::internal {
namespace {

// A class this close to the stalest may as well give the victim. The margin
// keeps pages from going back and forth between like classes.
constexpr double kNearlyAsStale = 0.8;

// Memory moves by whole pages, which is a large step for a small class. So each
// side is judged as if half of the page had already moved.
constexpr double kTaking = 0.5;
constexpr double kGiving = -0.5;

// Staleness grows no faster than the clock, so a comparison is reused until the
// clock has advanced by this share of the staleness that it found.
constexpr double kLifeOfComparison = 1.0 / 16;

}  // namespace

Policy::Policy(Kind kind, const Regions& regions, Slabs& slabs,
               const ThreadRows& rows)
    : kind_(kind),
      marks_(regions.marks, slabs, evicts()),
      clock_(regions.clock, slabs),
      active_(regions.active_classes, slabs),
      segmented_(regions.segmented, slabs, marks_, clock_),
      lru_(regions.lru, slabs, marks_, clock_, rows),
      slabs_(slabs),
      comparison_(regions.comparison) {
  if (evicts()) slabs.set_observer(*this);
}

bool Policy::NoteAllocation(Locker& locker, uint64_t bytes) {
  const bool ticked = clock_.Advance(bytes);
  if (ticked) active_.PlanToShrink(0);
  if (kind_ == Kind::kLru) {
    lru_.OnClockAdvanced(locker, ticked);
  } else if (ticked) {
    segmented_.tuning().OnTick();
  }
  return ticked;
}

ClassId Policy::ChooseClass(ClassId requester, ProtectedItems protected_items) {
  Comparison last = {Load(comparison_->made_at), Load(comparison_->staleness),
                     Load(comparison_->stalest)};
  auto is_due = [&](ClassId id, double extra_pages) {
    return Staleness(id, extra_pages, protected_items) >
           kNearlyAsStale * last.staleness;
  };
  if (clock_.bytes() - last.made_at < kLifeOfComparison * last.staleness) {
    if (is_due(requester, kTaking)) return requester;
    if (is_due(last.stalest, kGiving)) return last.stalest;
  }
  last = Compare(protected_items);
  return is_due(requester, kTaking) ? requester : last.stalest;
}

void Policy::FindVictims(Locker& locker, ClassId id, Victims& victims) {
  if (kind_ == Kind::kLru) {
    lru_.FindVictims(locker, id, victims);
  } else {
    segmented_.FindVictims(locker, id, victims);
  }
}

void Policy::Reset(const WritersStopped& stopped) {
  // A slow reader may yet queue a hit on any chunk. It is ignored if the chunk
  // has no mark.
  marks_.Clear(slabs_.geometry().first_page, slabs_.untouched());
  clock_.Restart();
  *comparison_ = {};
  active_.Reset(stopped);
  if (kind_ == Kind::kSegmented) segmented_.Reset(stopped);
  if (kind_ == Kind::kLru) lru_.Reset(stopped);
}

const char* Policy::FindFault(ClassId id, uint64_t items,
                              absl::FunctionRef<bool(Chunk)> is_item) const {
  if (kind_ == Kind::kSegmented) return segmented_.FindFault(id);
  return kind_ == Kind::kLru ? lru_.FindFault(id, items, is_item) : nullptr;
}

void Policy::AddPage(const ClassLock& lock, PageId page) {
  active_.AddPage(lock);
  if (kind_ == Kind::kSegmented) segmented_.AddPage(lock, page);
}

void Policy::RemovePage(const ClassLock& lock, PageId page) {
  active_.RemovePage(lock);
  if (kind_ == Kind::kSegmented) segmented_.RemovePage(lock, page);
}

// As it would be with some more pages. 0 for a class that has nothing to give.
double Policy::Staleness(ClassId id, double extra_pages,
                         ProtectedItems protected_items) const {
  const double pages = slabs_.classes().HoldsItems(id) ? slabs_.pages(id) : 0;
  if (pages == 0) return 0;
  const double staleness = kind_ == Kind::kLru
                               ? lru_.Staleness(id, protected_items)
                               : segmented_.Staleness(id);
  return staleness * (pages + extra_pages) / pages;
}

Policy::Comparison Policy::Compare(ProtectedItems protected_items) {
  Comparison result = {clock_.bytes(), 0, kNoClass};
  for (ClassId id = 1; id <= slabs_.classes().count(); ++id) {
    const auto staleness =
        static_cast<float>(Staleness(id, kGiving, protected_items));
    if (staleness > result.staleness) result = {result.made_at, staleness, id};
  }
  if (kind_ == Kind::kSegmented) {
    segmented_.tuning().NoteGreatestStaleness(result.staleness);
  }
  Store(comparison_->made_at, result.made_at);
  Store(comparison_->staleness, result.staleness);
  Store(comparison_->stalest, result.stalest);
  return result;
}

}  // namespace slabcache::internal
