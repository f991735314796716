// Removes items in batches, so that the cache misses of finding them overlap.
#ifndef SLABCACHE_ENGINE_MEMORY_EVICTION_H_
#define SLABCACHE_ENGINE_MEMORY_EVICTION_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/memory/progress.h"
#include "engine/write/session.h"
#include "lru/victims.h"
#include "slab/slabs.h"

namespace slabcache::internal {

inline constexpr size_t kMostInBatch = Victims::kMostWanted;

// Finds the buckets of the keys in a batch of chunks.
void LocateAll(const Core& core, std::span<const Chunk> chunks, Probe* probes);

enum class Removal {
  kAny,
  kOnlyDead,
  kVictims,  // Any but those that a load needs, which count as used instead.
};

// Removes the items that start in some chunks. Chunks that start no item
// are passed over. Returns how many it dealt with; their chunks pile up in the
// session's writer slot.
uint32_t RemoveItems(Session& session, std::span<const Chunk> chunks,
                     Removal removal);

// Evicts a batch of the policy's victims from the class `id`. Their chunks stay
// in the session's slot if that is the `requester` class, and otherwise return
// to their pages.
Progress Evict(Session& session, ClassId id, ClassId requester);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_EVICTION_H_
