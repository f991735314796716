// What systems do in different ways to whole pages of memory, for mapping.cc.
// A function that returns false failed, or has no counterpart on this system.
#ifndef SLABCACHE_PLATFORM_PAGES_H_
#define SLABCACHE_PLATFORM_PAGES_H_

#include <cstddef>

namespace slabcache::internal {

// Gives private pages back to the system. They then read as zeros.
bool DiscardPages(void* start, size_t size);

// Maps at `to` the file that is mapped at `from`, whose mapping may be shorter.
bool DuplicatePages(void* from, void* to, size_t size);

// Leaves `from` mapped, as if it had never been touched. It must be all one
// mapping to the kernel. A failure may leave `to` unmapped.
bool MovePageTables(void* from, void* to, size_t size);

// Whether a forked child gets the mapping.
bool SetPagesInherited(void* start, size_t size, bool inherited);

// Where these two do nothing, the cache is only slower. The first is for pages
// that are touched later, and the second makes huge ones now.
void AdviseHugePages(void* start, size_t size, bool prefer);
void CollapsePages(void* start, size_t size);

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_PAGES_H_
