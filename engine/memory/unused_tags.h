// Frees the records of tags that no item has any more. With eviction, those go
// as any unused item does, so only a full -M cache needs this.
#ifndef SLABCACHE_ENGINE_MEMORY_UNUSED_TAGS_H_
#define SLABCACHE_ENGINE_MEMORY_UNUSED_TAGS_H_

#include "engine/layout/core.h"
#include "engine/write/session.h"

namespace slabcache::internal {

// The search visits every item, so it waits until enough tags may be unused.
bool ShouldFreeUnusedTags(const Core& core);

// False if it freed none.
bool FreeUnusedTags(ExclusiveSession& session);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_UNUSED_TAGS_H_
