// Brings a cache file that has just been opened into line with the options.
//
// Old and new workers overlap in a deploy, and old ones restart with old
// options. So beside other users an open only ever raises the limit. Alone, it
// applies everything: in place if it can, and otherwise by copying the items to
// a new file that then takes the path.
#ifndef SLABCACHE_ENGINE_STORAGE_RECONFIGURE_H_
#define SLABCACHE_ENGINE_STORAGE_RECONFIGURE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/storage/connection.h"
#include "slabcache/options.h"

namespace slabcache::internal {

// Fails if the options are not valid for a file with this plan, or conflict
// with it.
absl::Status CheckOptions(const Options& options, const Plan& present);

// Returns whether a new file has taken the path.
absl::StatusOr<bool> ReconfigureAlone(Connection& connection,
                                      const Participant::OpenLock& open_lock,
                                      const Options& options, uint64_t boot);

// The slabcache_change bits for an open that found `before` and left `after`.
uint32_t ChangesBetween(const Plan& before, const Plan& after,
                        const Options& options);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_RECONFIGURE_H_
