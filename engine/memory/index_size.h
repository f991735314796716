// Keeps the index at the size that suits the number of items.
#ifndef SLABCACHE_ENGINE_MEMORY_INDEX_SIZE_H_
#define SLABCACHE_ENGINE_MEMORY_INDEX_SIZE_H_

#include <cstdint>

#include "engine/layout/core.h"
#include "engine/write/session.h"

namespace slabcache::internal {

// Sparse while memory is plentiful or the index is a small part of it, since
// overflow costs a cache miss; otherwise dense, since items matter more.
uint32_t WantedBuckets(uint64_t usable_bytes, uint64_t free_bytes,
                       uint64_t items);
uint32_t WantedBuckets(const Core& core, uint64_t items);

// Grows or shrinks by at most `steps` buckets. False if it is far too small,
// and needs a page that the pool does not have.
bool ResizeIndex(Session& session, uint32_t steps);

// Whether shrinking all the way would free a page.
bool IsIndexOversized(const Core& core);
// Does so, by one page. False if it could not.
bool FreeIndexPage(ExclusiveSession& session);

// Whether it has shrunk well clear of its last page, which only an exclusive
// session can release.
bool HasIndexPageToRelease(const Core& core);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_INDEX_SIZE_H_
