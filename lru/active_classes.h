// Limits how many classes hold pages, in a cache that has few pages.
//
// A class with one item takes a whole page. If there were as many such classes
// as pages, a new one could get a page only by evicting all of another's items,
// however much they were in use. So only some classes, evenly spaced by size,
// are permanent. Any other may start only while few are active, which is enough
// for a workload of a few sizes. Otherwise its items go to a larger class.
#ifndef SLABCACHE_LRU_ACTIVE_CLASSES_H_
#define SLABCACHE_LRU_ACTIVE_CLASSES_H_

#include <cstdint>

#include "platform/atomic.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

class ActiveClasses {
 public:
  struct State {
    uint32_t count;
    uint32_t planned_pages;  // 0 unless the cache is shrinking.
  };

  ActiveClasses(State* state, const Slabs& slabs)
      : state_(state), slabs_(slabs) {}

  void Reset(const WritersStopped&);
  // Call while the class's count of pages includes the page.
  void AddPage(const ClassLock& lock) {
    if (slabs_.pages(lock.id()) == 1) FetchAdd(state_->count, 1);
  }
  void RemovePage(const ClassLock& lock) {
    if (slabs_.pages(lock.id()) == 1) FetchAdd(state_->count, -1);
  }

  // False if there are pages enough for every class to be permanent.
  bool is_limited() const {
    return PageLimit() < kPagesPerPermanentClass * slabs_.classes().count();
  }
  // The class that takes the items for which `id` is the best fit.
  ClassId ClassFor(ClassId id) const;

  void PlanToShrink(uint32_t pages) {
    if (Load(state_->planned_pages) != pages)
      Store(state_->planned_pages, pages);
  }

 private:
  // Fewer classes waste more in each chunk; more waste more in part-filled
  // pages. Together these leave over half of the pages free to follow demand.
  static constexpr uint32_t kPagesPerPermanentClass = 3;
  static constexpr uint32_t kPagesPerOtherClass = 8;

  // The pages that the cache may use, for items and the index.
  uint32_t PageLimit() const {
    const uint32_t planned = Load(state_->planned_pages);
    return planned != 0 ? planned : slabs_.usable_pages();
  }
  bool IsPermanent(ClassId id) const;

  State* state_;
  const Slabs& slabs_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_ACTIVE_CLASSES_H_
