// Frees a page by packing a class whose free chunks add up to one. Each item in
// the page moves to a free chunk elsewhere in its class. The rebalancer evicts
// no live item, so the items that go are the policy's choice, wherever they
// lie.
//
// It works on one page at a time, in steps, inside the calls that allocate:
//
//   kIdle --a class has a surplus--> kMoving --page passed--> kCollecting
//     ^                                 |                         |
//     +------- the page is empty, or cannot be emptied now -------+
#ifndef SLABCACHE_ENGINE_MEMORY_REBALANCER_H_
#define SLABCACHE_ENGINE_MEMORY_REBALANCER_H_

#include <cstdint>

#include "engine/memory/progress.h"
#include "engine/write/session.h"
#include "slab/size_classes.h"

namespace slabcache::internal {

// A step that is ahead of need neither waits for another thread's nor undoes
// it.
enum class Urgency { kAheadOfNeed, kNeededNow };

// The first chunk of the item that the chunk seems to be part of, or kNoChunk.
Chunk HeadOf(const Core& core, Chunk chunk);

// Moves the items in some chunks of a draining page, from `first` on, to the
// session's free chunks. Returns how many chunks it passed: at most `most`.
uint32_t MoveChunks(Session& session, PageId page, ClassId id, uint32_t first,
                    uint32_t most);

// Moves up to `bytes` of items, to free a page for the class `requester`.
Progress Rebalance(Session& session, ClassId requester, Urgency urgency,
                   uint64_t bytes);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_REBALANCER_H_
