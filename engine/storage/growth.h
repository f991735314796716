// Gives a cache that is in use more pages than it has ever had.
//
// They are added at the end of its file, with larger tables after them, so no
// item moves. The old tables stay behind with their index marked broken, which
// is how each other user learns that it must map the file again. Until then it
// may still write there, so their pages become a gap, as do those of the old
// ring of events.
#ifndef SLABCACHE_ENGINE_STORAGE_GROWTH_H_
#define SLABCACHE_ENGINE_STORAGE_GROWTH_H_

#include "absl/status/status.h"
#include "engine/format/header.h"
#include "engine/storage/connection.h"

namespace slabcache::internal {

// Marks the gaps in `target`, which has the source's plan or an EnlargedPlan()
// of it.
void MarkGaps(const Core& source, const Plan& plan, Core& target);

// `larger` is an EnlargedPlan() of `present`, all of whose pages must be
// reserved. It requires the resize lock. A failure may leave the file longer
// than `present` needs.
absl::Status MoveToLargerPlan(Connection& connection, const Plan& present,
                              const Plan& larger);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_GROWTH_H_
