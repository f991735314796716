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

ClassId ActiveClasses::RoundUp(ClassId id) const {
  if (Load(state_->count) < std::max(PageLimit() / kPagesPerOtherClass, 1U)) {
    return id;
  }
  const bool is_shrinking = Load(state_->planned_pages) != 0;
  while ((slabs_.pages(id) == 0 || is_shrinking) && !IsPermanent(id)) ++id;
  return id;
}

// True of `permanent` classes, one of which is the largest.
bool ActiveClasses::IsPermanent(ClassId id) const {
  const uint32_t classes = slabs_.classes().count();
  const uint32_t permanent =
      std::clamp(PageLimit() / kPagesPerPermanentClass, 1U, classes);
  return (classes - id) * permanent % classes < permanent;
}

}  // namespace slabcache::internal
