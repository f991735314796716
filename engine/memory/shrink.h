// Takes memory away from the items, for a cache whose limit is falling. All of
// these require that GatherRoom() has been called.
#ifndef SLABCACHE_ENGINE_MEMORY_SHRINK_H_
#define SLABCACHE_ENGINE_MEMORY_SHRINK_H_

#include <cstdint>

#include "engine/layout/core.h"
#include "engine/write/session.h"

namespace slabcache::internal {

// Lowers Slabs::end() by one. What that page holds moves to an earlier page,
// which is freed as for any write: the items that go are the policy's choice,
// wherever they lie. False, with the end as it was, if no page can be freed.
bool WithdrawLastPage(ExclusiveSession& session);

// Moves a page of items from a class that Policy::ClassToUse() no longer names
// to the class that it does. False if there is no such class.
bool MergeOnePage(ExclusiveSession& session);

// About how many pages the items and their index would take, once packed, in a
// cache with that many usable ones.
uint32_t PagesNeeded(const Core& core, uint32_t usable_pages);
// The memory of the chunks that hold items.
uint64_t ItemBytes(const Core& core);

// Removes a few items: dead ones if there are any, and otherwise the policy's
// victims. False if there is nothing more to try.
bool RemoveLeastValuable(ExclusiveSession& session);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_SHRINK_H_
