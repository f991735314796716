#include "lru/active_classes.h"

#include <algorithm>

namespace slabcache::internal {

void ActiveClasses::Reset(const WritersStopped&) {
  uint32_t count = 0;
  for (ClassId id = 1; id <= slabs_.classes().count(); ++id) {
    if (slabs_.pages(id) > 0) ++count;
  }
  Store(state_->count, count);
  Store(state_->planned_pages, 0);
}

ClassId ActiveClasses::ClassFor(ClassId id) const {
  const bool are_few =
      Load(state_->count) < std::max(PageLimit() / kPagesPerOtherClass, 1U);
  // While the cache shrinks, a class that has been merged must not start again.
  const bool is_shrinking = Load(state_->planned_pages) != 0;
  auto may_use = [&](ClassId other) {
    const bool is_active = slabs_.pages(other) > 0;
    return is_shrinking ? are_few && is_active : are_few || is_active;
  };
  while (!may_use(id) && !IsPermanent(id)) ++id;
  return id;
}

// Picks `permanent` evenly spaced classes, including the largest.
bool ActiveClasses::IsPermanent(ClassId id) const {
  const uint32_t classes = slabs_.classes().count();
  const uint32_t permanent =
      std::clamp(PageLimit() / kPagesPerPermanentClass, 1U, classes);
  return (classes - id) * permanent % classes < permanent;
}

}  // namespace slabcache::internal
