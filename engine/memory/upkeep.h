// What a background thread would do, done by writers in proportion to what they
// allocate: drive the policy's clock, size the index, and free pages ahead
// of need, as headroom or for a class that should grow.
#ifndef SLABCACHE_ENGINE_MEMORY_UPKEEP_H_
#define SLABCACHE_ENGINE_MEMORY_UPKEEP_H_

#include <cstdint>

#include "engine/write/session.h"
#include "slab/size_classes.h"

namespace slabcache::internal {

// Call when the session has added that many chunks of items to its slot, for a
// write that `needed` some of them. They stay there.
void DoUpkeep(Session& session, ClassId id, uint32_t chunks, uint32_t needed);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_UPKEEP_H_
