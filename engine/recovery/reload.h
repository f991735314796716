// Finds the stored items, and tells the index, the
// allocator, the policy and the counts of each.
#ifndef SLABCACHE_ENGINE_RECOVERY_RELOAD_H_
#define SLABCACHE_ENGINE_RECOVERY_RELOAD_H_

#include "engine/layout/core.h"
#include "engine/write/session.h"

namespace slabcache::internal {

// Frees the chunk if it should not survive, and disowns it if it is a piece.
// Returns whether it still has a key. Expired items stay: a dead one may be all
// that shadows an older value of its key.
bool Prune(const Core& core, MutableItem item, ClassId id);

// Forgets all that those components knew, and prunes every chunk.
void ReloadItems(ExclusiveSession& session);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_RECOVERY_RELOAD_H_
