#ifndef SLABCACHE_ENGINE_MEMORY_EVICTION_H_
#define SLABCACHE_ENGINE_MEMORY_EVICTION_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/write/session.h"
#include "lru/segmented.h"
#include "slab/slabs.h"

namespace slabcache::internal {

inline constexpr size_t kMostVictims = 32;

// Finds the buckets of the keys in up to kMostVictims chunks, and starts their
// cache misses all at once.
void LocateAll(const Core& core, std::span<const Chunk> chunks, Probe* probes);

enum class Removal { kAny, kOnlyDead };

// Removes the items that start in up to kMostVictims chunks. Chunks that start
// no item are passed over. Returns how many went; their chunks pile up in the
// session's writer slot.
uint32_t RemoveItems(Session& session, std::span<const Chunk> chunks,
                     Removal removal);

// Evicts up to `count` of the policy's victims in the same way.
uint32_t Evict(Session& session, ClassId id, uint32_t count, Urgency urgency);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_EVICTION_H_
