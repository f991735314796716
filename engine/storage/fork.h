// Makes fork() safe. A private cache is copied into the child, where its other
// threads do not exist, so none of them may be in the middle of a change. A
// file cache needs no such care: those threads finish in the parent.
#ifndef SLABCACHE_ENGINE_STORAGE_FORK_H_
#define SLABCACHE_ENGINE_STORAGE_FORK_H_

#include "engine/layout/core.h"

namespace slabcache::internal {

// Call before any cache is used.
void InstallForkHandlers();

// Stops the cache's writers during every fork, until it is withdrawn.
void PauseDuringForks(const Core& core);
void WithdrawFromForks(const Core& core);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_FORK_H_
