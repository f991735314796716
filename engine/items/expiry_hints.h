// The earliest deadline in each page and in the cache, so that allocation can
// find expired items without looking at live ones. A hint may be too early,
// when its item has gone; engine/memory/expiry.h renews it.
#ifndef SLABCACHE_ENGINE_ITEMS_EXPIRY_HINTS_H_
#define SLABCACHE_ENGINE_ITEMS_EXPIRY_HINTS_H_

#include <algorithm>
#include <cstdint>

#include "engine/format/header.h"
#include "platform/atomic.h"
#include "slab/carver.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

class ExpiryHints {
 public:
  // The progress of the sweep that goes round the pages.
  struct Sweep {
    LockWord lock;
    PageId page;  // kNoPage between laps.
    uint32_t position;
    int64_t debt;  // Chunks examined, beyond what reclaiming has paid for.
  };

  ExpiryHints(Carver& carver, const Geometry& geometry)
      : page_count_(geometry.page_count),
        of_page_(carver.Take<Time>(geometry.page_count)),
        earliest_(carver.Take<Time>()),
        sweep_(carver.Take<Sweep>()) {}

  void Note(PageId page, Time deadline) const {
    if (deadline < Load(of_page_[page])) [[unlikely]] {
      Lower(of_page_[page], deadline);
      Lower(*earliest_, deadline);
    }
  }
  static void Lower(Time& hint, Time deadline) {
    Update(hint, [deadline](Time now) { return std::min(now, deadline); });
  }

  // Requires that there is no other writer.
  void SetAll(Time deadline) const {
    std::fill_n(of_page_, page_count_, deadline);
    *earliest_ = deadline;
    *sweep_ = {};
  }

  Time& of_page(PageId page) const { return of_page_[page]; }
  // Holds only between laps.
  Time& earliest() const { return *earliest_; }
  Sweep& sweep() const { return *sweep_; }

 private:
  uint32_t page_count_;
  Time* of_page_;
  Time* earliest_;
  Sweep* sweep_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_EXPIRY_HINTS_H_
