#include "lru/policy.h"

namespace slabcache::internal {
namespace {

// Keeps pages from going back and forth between classes of like age.
constexpr double kClearlyOlder = 1.25;

// A class is judged by its age without most of the page that it would lose. So
// its last page, which has its newest items too, goes only when it is very old.
constexpr double kCostOfPage = 0.8;

}  // namespace

Policy::Policy(Carver& carver, const Slabs& slabs, const Marks& marks,
               Kind kind)
    : kind_(kind),
      segmented_(carver, slabs, marks),
      exact_(carver, slabs, marks, kind == Kind::kExact),
      slabs_(slabs),
      marks_(marks),
      tick_(carver.Take<Tick>()) {}

void Policy::Reset() {
  // A slow reader may yet queue a hit, which only a mark could bring to life.
  for (uint8_t& mark : std::span(marks_.OfPage(slabs_.geometry().first_page),
                                 marks_.OfPage(slabs_.untouched()))) {
    Store(mark, 0);
  }
  segmented_.Reset();
  exact_.Reset();
}

PageId Policy::PageOfVictims(ClassId id) const {
  const Chunk oldest = is_exact() ? exact_.Oldest(id) : kNoChunk;
  return oldest != kNoChunk && slabs_.InBounds(oldest) ? slabs_.PageOf(oldest)
                                                       : slabs_.Front(id);
}

ClassId Policy::Donor(ClassId needy, Urgency urgency) const {
  if (!evicts()) return kNoClass;
  const bool must_be_older = urgency == Urgency::kPatient &&
                             slabs_.classes().HoldsItems(needy) &&
                             slabs_.pages(needy) > 0;
  double greatest = must_be_older ? kClearlyOlder * Age(needy) : 0;
  ClassId donor = kNoClass;
  for (ClassId id = 1; id <= slabs_.classes().count(); ++id) {
    const double pages = slabs_.pages(id);
    if (id == needy || pages == 0) continue;
    const double age = Age(id) * (pages - kCostOfPage) / pages;
    if (age > greatest) {
      greatest = age;
      donor = id;
    }
  }
  return donor;
}

bool Policy::Allocated(uint64_t bytes) {
  const Geometry& geometry = slabs_.geometry();
  const uint64_t bytes_per_tick =
      uint64_t{geometry.page_count} * geometry.page_size / kTicksPerTurnover;
  const uint64_t before = slabs_.ReportAllocation(bytes);
  const uint64_t ticks = (before + bytes) / bytes_per_tick;
  if (ticks == before / bytes_per_tick) return false;
  Store(*tick_, static_cast<Tick>(ticks));
  return true;
}

double Policy::Age(ClassId id) const {
  return is_segmented() ? segmented_.Age(id) : exact_.Age(id, now());
}

}  // namespace slabcache::internal
