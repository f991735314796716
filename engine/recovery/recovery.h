// Rebuilds the runtime state from the stored format, trusting none of the old
// one. That one routine starts a new cache, opens a snapshot, and recovers from
// a death. Dying in it does no harm: the index stays marked broken, and each of
// its stores leaves the stored format as valid as it was.
#ifndef SLABCACHE_ENGINE_RECOVERY_RECOVERY_H_
#define SLABCACHE_ENGINE_RECOVERY_RECOVERY_H_

#include <string_view>

#include "absl/status/status.h"
#include "engine/layout/core.h"
#include "engine/write/session.h"

namespace slabcache::internal {

// The first fault in the stored format that no crash explains. Writes nothing.
absl::Status FindStoredFault(const Core& core);

// Whether the items add up to the header's sum; see engine/items/item_sum.h.
bool MatchesItemSum(const Core& core);

// The words for such faults. `fault` is as FindItemFault() gives it.
absl::Status PageDamage(PageId page);
absl::Status ItemDamage(const Core& core, Chunk chunk, ClassId id,
                        std::string_view fault);

// Damaged items are dropped.
void Rebuild(ExclusiveSession& session);

// Rebuild(), counted in the statistics and logged with the reason for it.
[[gnu::cold]] void Recover(ExclusiveSession& session, RecoveryReason reason);

// One store drops every item, by making all the CAS tokens so far too low.
void FlushNow(ExclusiveSession& session);

// Recovers if the index is broken, and carries out a flush that has come due.
void RecoverAndFlushIfDue(ExclusiveSession& session);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_RECOVERY_RECOVERY_H_
