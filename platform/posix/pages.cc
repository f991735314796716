#include "platform/pages.h"

#include <sys/mman.h>

namespace slabcache::internal {

bool DiscardPages(void* start, size_t size) {
  return mmap(start, size, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

bool DuplicatePages(void*, void*, size_t) { return false; }

bool MovePageTables(void*, void*, size_t) { return false; }

bool SetPagesInherited(void*, size_t, bool) { return false; }

void AdviseHugePages(void*, size_t, bool) {}

void CollapsePages(void*, size_t) {}

}  // namespace slabcache::internal
