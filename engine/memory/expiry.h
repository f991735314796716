// Reclaims expired, flushed and invalidated items when memory is wanted, by
// sweeping the pages whose hints are due.
//
// A few expired items among many live ones cost much to find. With eviction on,
// the sweep therefore runs on credit: it may examine about as many chunks as
// the cache holds, and after that only as many as reclaiming and allocating pay
// for.
#ifndef SLABCACHE_ENGINE_MEMORY_EXPIRY_H_
#define SLABCACHE_ENGINE_MEMORY_EXPIRY_H_

#include <cstdint>

#include "engine/layout/core.h"
#include "engine/write/session.h"

namespace slabcache::internal {

// Sweeps a short way. False if there was nothing to do, or no credit. Chunks of
// class `requester` stay in the session's writer slot, and others return to
// their pages.
bool SweepExpired(Session& session, ClassId requester);

// Credits the sweep for the allocation of some chunks.
void PayForSweep(Core& core, uint32_t chunks);

// Whether another thread may be about to reclaim items that the sweep has
// passed, or has just left some to reclaim.
bool IsSweepUnderWay(const Core& core, Time now);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_EXPIRY_H_
