// Turns options into the fixed state of a cache.
#ifndef SLABCACHE_ENGINE_STORAGE_PLAN_H_
#define SLABCACHE_ENGINE_STORAGE_PLAN_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/format/header.h"
#include "slabcache/options.h"

namespace slabcache::internal {

// Fills in the defaults, or names the option that cannot be met.
absl::StatusOr<Plan> MakePlan(const Options& options);

// Whether a plan that was read from a file is one that the format allows.
bool IsSound(const Plan& plan);

// If the runtime region is too small for this build, moves it past everything
// else in the file and returns true.
bool EnlargeRuntimeRegion(Plan& plan);

// Names the first option that is given and is not the cache's.
absl::Status CheckAgreement(const Options& options, const Settings& settings);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_PLAN_H_
