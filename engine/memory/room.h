// Finds free chunks for a write. It takes them from the cheapest source that
// has any, in this order:
//   1. the class's pages, or a page from the pool
//   2. a page that another class frees by packing its items
//   3. expired and flushed items
//   4. the class's own victims
//   5. a page that another class frees by evicting
//
// It also does the cache's upkeep, in proportion to what is allocated: it sizes
// the index, ticks the policy's clock, and has the next page drained ahead of
// need for a class that should grow.
#ifndef SLABCACHE_ENGINE_MEMORY_ROOM_H_
#define SLABCACHE_ENGINE_MEMORY_ROOM_H_

#include "engine/items/items.h"
#include "engine/write/session.h"

namespace slabcache::internal {

enum class Room {
  kMade,
  kNeedsExclusive,  // Other writers hold or may hold what is needed.
  kExhausted,       // With eviction on, never.
};

// Stocks the session's writer slot with the chunks. No bucket may be locked.
Room MakeRoom(Session& session, Fit fit);

// Starts the exclusive session that MakeRoom() asked for, by collecting the
// memory that other writers could have been using.
void GatherRoom(Session& session);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_ROOM_H_
