#include "platform/pages.h"

#include <sys/mman.h>

namespace slabcache::internal {

bool DiscardPages(void* start, size_t size) {
  return madvise(start, size, MADV_DONTNEED) == 0;
}

bool DuplicatePages(void* from, void* to, size_t size) {
  // An old size of 0 asks for a second mapping of what is shared.
  return mremap(from, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) != MAP_FAILED;
}

bool MovePageTables(void* from, void* to, size_t size) {
  // MREMAP_DONTUNMAP, from Linux 5.7, and for files from 5.13.
  constexpr int kKeepSource = 4;
  return mremap(from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED | kKeepSource,
                to) != MAP_FAILED;
}

bool SetPagesInherited(void* start, size_t size, bool inherited) {
  return madvise(start, size, inherited ? MADV_DOFORK : MADV_DONTFORK) == 0;
}

void AdviseHugePages(void* start, size_t size, bool prefer) {
  madvise(start, size, prefer ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void CollapsePages(void* start, size_t size) {
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, from Linux 6.1.
  madvise(start, size, kCollapse);
}

}  // namespace slabcache::internal
