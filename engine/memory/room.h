// Finds free chunks for a write. It takes them from the cheapest source that
// has any, in this order:
//   1. the class's pages, or a page from the pool
//   2. a page that another class frees by packing its items
//   3. expired, flushed and invalidated items
//   4. the policy's victims, of any class. Those of another class add to its
//      free chunks, until source 2 applies.
#ifndef SLABCACHE_ENGINE_MEMORY_ROOM_H_
#define SLABCACHE_ENGINE_MEMORY_ROOM_H_

#include "engine/items/fitter.h"
#include "engine/write/session.h"

namespace slabcache::internal {

enum class Room {
  kMade,
  kNeedsExclusive,  // Other writers hold or may hold what is needed.
  // With eviction on, this means that only the protected items are left.
  kExhausted,
};

// Adds the chunks to the session's writer slot. No bucket may be locked.
Room MakeRoom(Session& session, Fit fit);

// Starts the exclusive session that MakeRoom() asked for, by collecting the
// memory that other writers could have been using.
void GatherRoom(ExclusiveSession& session);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_ROOM_H_
