// Rebuilds the runtime state from the stored format, trusting none of the old
// one. That one routine starts a new cache, opens a snapshot, and recovers from
// a death. Dying in it does no harm: the index stays marked broken, and each of
// its stores leaves the stored format as valid as it was.
#ifndef SLABCACHE_ENGINE_RECOVERY_RECOVERY_H_
#define SLABCACHE_ENGINE_RECOVERY_RECOVERY_H_

#include "absl/status/status.h"
#include "engine/layout/core.h"
#include "engine/write/session.h"

namespace slabcache::internal {

// The first fault in the stored format that no crash explains. Writes nothing.
absl::Status FindStoredFault(const Core& core);

// A cache's only user drops them: their holders are gone, and its own process
// may have been given the id of one.
enum class Leases { kKeep, kDrop };

// Requires an exclusive session. Damaged items are dropped.
void Rebuild(Session& session, Leases leases);

// Rebuild(), counted in the statistics.
[[gnu::cold]] void Recover(Session& session);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_RECOVERY_RECOVERY_H_
