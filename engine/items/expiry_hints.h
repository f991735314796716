// The earliest deadline in each page and in the cache, so that allocation can
// find expired items without looking at live ones. A hint may be too early,
// when its item has gone; engine/memory/expiry.h renews it.
#ifndef SLABCACHE_ENGINE_ITEMS_EXPIRY_HINTS_H_
#define SLABCACHE_ENGINE_ITEMS_EXPIRY_HINTS_H_

#include <algorithm>
#include <cstdint>

#include "engine/format/header.h"
#include "platform/atomic.h"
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
    uint32_t laps;
    uint32_t sweepers;  // Those still at work on the chunks that they claimed.
    uint64_t removed_tags;  // The TagFilter that this lap looks for.
    int64_t debt;  // Chunks examined, beyond what reclaiming has paid for.
  };

  struct Regions {
    Time* of_page;  // One for each page.
    Time* earliest;
    Sweep* sweep;
  };

  ExpiryHints(const Regions& regions, const Settings& settings)
      : state_(regions),
        page_count_(settings.geometry.page_count),
        is_exact_(settings.eviction == Eviction::kNone) {}

  // Call after storing an item with that deadline in the page.
  //
  // A writer stores its item and then loads the hint, while the sweep clears
  // the hint and then loads the items. Unless both have a fence between, each
  // can miss the other. A cache that evicts saves that cost, since an item
  // whose hint is lost still goes in its turn.
  void NoteStored(PageId page, Time deadline) {
    if (is_exact_ && deadline != kNever) FullFence();
    Note(page, deadline);
  }
  void Note(PageId page, Time deadline) {
    if (deadline < of_page(page)) [[unlikely]] {
      Lower(state_.of_page[page], deadline);
      LowerEarliest(deadline);
    }
  }
  void LowerEarliest(Time deadline) { Lower(*state_.earliest, deadline); }

  // For the sweep, which then notes again whatever it finds.
  void ClearPage(PageId page) { Clear(state_.of_page[page]); }
  void BeginLap() { Clear(*state_.earliest); }

  void SetAll(const WritersStopped&, Time deadline) {
    std::fill_n(state_.of_page, page_count_, deadline);
    *state_.earliest = deadline;
    *state_.sweep = {};
  }

  Time of_page(PageId page) const { return Load(state_.of_page[page]); }
  // Holds only between laps.
  Time earliest() const { return Load(*state_.earliest); }
  Sweep& sweep() { return *state_.sweep; }
  const Sweep& sweep() const { return *state_.sweep; }

 private:
  static void Lower(Time& hint, Time deadline) {
    Update(hint, [deadline](Time now) { return std::min(now, deadline); });
    FullFence();
  }
  static void Clear(Time& hint) {
    Store(hint, kNever);
    FullFence();
  }

  Regions state_;
  uint32_t page_count_;
  bool is_exact_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_EXPIRY_HINTS_H_
