#include "engine/memory/index_size.h"

#include <algorithm>

namespace slabcache::internal {
namespace {

constexpr double kSparseKeysPerBucket = 5;
constexpr double kDenseKeysPerBucket = 7.5;

uint32_t WantedNow(const Core& core) {
  return WantedBuckets(core, core.slabs.allocated_item_chunks());
}

// The margin keeps it from growing and shrinking by turns.
uint32_t MostBuckets(uint32_t wanted) { return wanted + wanted / 32 + 8; }

}  // namespace

uint32_t WantedBuckets(uint64_t usable_bytes, uint64_t free_bytes,
                       uint64_t items) {
  const uint64_t affordable =
      (usable_bytes / 32 + free_bytes / 4) / sizeof(Bucket);
  const auto count = static_cast<double>(items);
  const double wanted =
      std::clamp(static_cast<double>(affordable), count / kDenseKeysPerBucket,
                 count / kSparseKeysPerBucket);
  return std::max(static_cast<uint32_t>(wanted), Index::kFewestBuckets);
}

uint32_t WantedBuckets(const Core& core, uint64_t items) {
  const uint64_t page_size = core.settings.geometry.page_size;
  return WantedBuckets(core.slabs.usable_bytes(),
                       core.slabs.free_pages() * page_size, items);
}

bool ResizeIndex(Session& session, uint32_t steps) {
  Core& core = session.core();
  Index& index = core.index;
  const uint32_t wanted = WantedNow(core);
  auto too_few = [&] { return index.state().buckets() < wanted; };
  auto too_many = [&] { return index.state().buckets() > MostBuckets(wanted); };
  if (!too_few() && !too_many()) return true;

  const Lock lock(session, index.resize_lock(), std::try_to_lock);
  if (!lock.held()) return true;
  const ClassId overflow_class = core.classes().overflow_class();
  for (; steps > 0 && too_few(); --steps) {
    // A page for the index costs items, and fewer items need fewer buckets. So
    // it asks for one only when it is short by more than the margin.
    if (!index.Grow(session, session.overflow_buckets())) {
      return wanted <= MostBuckets(index.state().buckets());
    }
  }
  for (; steps > 0 && too_many(); --steps) {
    if (session.overflow_buckets().count < 2) {
      session.Refill(overflow_class, 2, Growth::kAllowed);
    }
    if (!index.Shrink(session, session.overflow_buckets())) break;
  }
  session.Trim(overflow_class);
  return true;
}

bool IsIndexOversized(const Core& core) {
  const Index& index = core.index;
  return uint64_t{index.pages() - 1} * index.buckets_per_page() >=
         MostBuckets(WantedNow(core));
}

bool FreeIndexPage(ExclusiveSession& session) {
  Core& core = session.core();
  if (!IsIndexOversized(core)) return false;
  const uint32_t pages = core.index.pages();
  ResizeIndex(session, core.index.buckets_per_page());
  session.ReturnAll(core.classes().overflow_class());
  core.index.ReleaseSparePages(session, session);
  return core.index.pages() < pages;
}

bool HasIndexPageToRelease(const Core& core) {
  return core.index.spare_buckets() > core.index.buckets_per_page() * 9 / 8;
}

}  // namespace slabcache::internal
