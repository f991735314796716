// Lets a file that was left open prove, after a reboot, that the disk has a
// state that the cache really had and not a mixture of old and new blocks.
//
// The header holds the sum of a hash of each item. A change cannot store both
// an item and the sum at once, so the header holds three sums meanwhile: that
// from before it, that with both the old item and the new, and that from after.
// A touch or an append has no use for the second. Changes must take turns. Only
// a -M file on disk pays for this.
#ifndef SLABCACHE_ENGINE_ITEMS_ITEM_SUM_H_
#define SLABCACHE_ENGINE_ITEMS_ITEM_SUM_H_

#include <algorithm>
#include <cstdint>

#include "engine/format/header.h"
#include "engine/items/item.h"
#include "engine/items/items.h"
#include "platform/atomic.h"
#include "sync/lock.h"

namespace slabcache::internal {

// An item's share of the sum. It covers the key, value, flags and deadline, and
// is 0 for a lease. These two take copies, so that a caller which seldom needs
// them can keep its own in registers.
uint64_t HashOf(Draft draft);
// The same, as if the item had that deadline.
uint64_t HashOf(const Items& items, Item item, Time deadline);
// The part of that share which a new deadline, or `more` after the value, would
// change. Its cost does not depend on the rest of the value.
uint64_t HashOfEnd(const Items& items, const Item& item, Time deadline,
                   std::string_view more);

class ItemSum {
 public:
  // Does nothing unless Begin() is called. The change must be complete when it
  // is destroyed.
  class Change {
   public:
    Change() = default;
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;
    ~Change() {
      if (sum_ != nullptr) [[unlikely]] {
        End();
      }
    }

    void Begin(Locker& locker, ItemSum& sum, uint64_t added, uint64_t removed);

   private:
    void End();

    ItemSum* sum_ = nullptr;
    Locker* locker_;
    Lock lock_;
  };

  ItemSum(Header* header, LockWord* lock, bool is_kept)
      : is_kept_(is_kept), sums_(header->item_sums), lock_(lock) {}

  bool is_kept() const { return is_kept_; }
  bool Matches(uint64_t sum) const {
    return std::ranges::find(sums_, sum) != sums_.end();
  }

  // For a change to all the items: call one before it, and the other after.
  void Expect(const WritersStopped&, uint64_t sum) {
    Store(sums_.back(), sum);
    ReleaseFence();
  }
  void Reset(const WritersStopped&, uint64_t sum) {
    *lock_ = 0;
    Set(sum);
  }

 private:
  void Set(uint64_t sum) {
    for (uint64_t& word : sums_) StoreRelease(word, sum);
  }

  bool is_kept_;
  ItemSums& sums_;
  LockWord* lock_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_ITEM_SUM_H_
