#include "lru/policy.h"

namespace slabcache::internal {
namespace {

// Keeps pages from going back and forth between classes of like age.
constexpr double kClearlyOlder = 1.25;

}  // namespace

Policy::Policy(Carver& carver, const Slabs& slabs, const Marks& marks,
               Kind kind)
    : kind_(kind),
      segmented_(carver, slabs, marks),
      exact_(carver, slabs, marks, kind == Kind::kExact),
      slabs_(slabs),
      tick_(carver.Take<Tick>()),
      allocated_bytes_(carver.Take<uint64_t>()) {}

void Policy::Reset() {
  segmented_.Reset();
  exact_.Reset();
}

PageId Policy::PageOfVictims(ClassId id) const {
  if (is_segmented()) return segmented_.PageAtHand(id);
  const Chunk oldest = exact_.Oldest(id);
  return oldest != kNoChunk && slabs_.InBounds(oldest)
             ? slabs_.PageOf(oldest)
             : slabs_.NextPageOf(id, kNoPage);
}

ClassId Policy::Donor(ClassId needy, Urgency urgency) const {
  if (!evicts()) return kNoClass;
  const bool must_be_older =
      urgency == Urgency::kPatient && slabs_.classes().HoldsItems(needy);
  double greatest = must_be_older ? kClearlyOlder * Age(needy) : 0;
  ClassId donor = kNoClass;
  for (ClassId id = 1; id <= slabs_.classes().count(); ++id) {
    const double pages = slabs_.pages(id);
    if (id == needy || pages == 0) continue;
    // Losing a page costs a small class more of its age.
    const double age = Age(id) * (pages - 0.5) / pages;
    if (age > greatest) {
      greatest = age;
      donor = id;
    }
  }
  return donor;
}

bool Policy::Allocated(ClassId id, uint64_t bytes) {
  if (is_segmented()) segmented_.Allocated(id, bytes);
  const Geometry& geometry = slabs_.geometry();
  const uint64_t bytes_per_tick =
      uint64_t{geometry.page_count} * geometry.page_size / kTicksPerTurnover;
  const uint64_t before = FetchAdd(*allocated_bytes_, bytes);
  const uint64_t ticks = (before + bytes) / bytes_per_tick;
  if (ticks == before / bytes_per_tick) return false;
  Store(*tick_, static_cast<Tick>(ticks));
  return true;
}

double Policy::Age(ClassId id) const {
  return is_segmented() ? segmented_.Age(id) : exact_.Age(id, now());
}

}  // namespace slabcache::internal
