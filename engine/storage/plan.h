// Turns options into the layout of a cache.
#ifndef SLABCACHE_ENGINE_STORAGE_PLAN_H_
#define SLABCACHE_ENGINE_STORAGE_PLAN_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/format/header.h"
#include "slabcache/options.h"

namespace slabcache::internal {

inline constexpr uint64_t kSmallestLimit = kMiB;
inline constexpr uint64_t kLargestLimit = uint64_t{kChunkAlignment} << 32;

// One page of buckets, one of their overflow, and two for items.
inline constexpr uint32_t kIndexPages = 2;
inline constexpr uint32_t kFewestPages = kIndexPages + 2;

absl::Status CheckLimit(uint64_t limit);
absl::Status RefuseLimitBelow(uint64_t least, uint64_t limit);

// Fills in the defaults, or names the option that cannot be met.
absl::StatusOr<Plan> MakePlan(const Options& options);
// The same, but an option that is left out is as in `present`. A page size that
// was never chosen follows a limit that is given.
absl::StatusOr<Plan> MakePlan(const Options& options, const Plan& present);

// Sets the memory limit, and the largest value that follows from it.
void SetLimits(Plan& plan, uint64_t limit, uint32_t usable_pages);

// The plan with as many more pages as the limit allows, if that is any. They
// start at FirstPageAfter(plan). It still needs SetLimits().
std::optional<Plan> EnlargedPlan(const Plan& plan, uint64_t limit);
PageId FirstPageAfter(const Plan& plan);

// Relates the memory that a cache takes to the number of its usable pages.
class Budget {
 public:
  // `all_pages` could be usable: it leaves out only the tables and the gaps.
  Budget(const Plan& plan, uint32_t all_pages);

  uint64_t MemoryWith(uint32_t pages) const;
  uint32_t PagesWithin(uint64_t limit) const;

 private:
  int64_t capacity_;
  int64_t page_cost_;
  int64_t all_pages_;
};

// Whether a plan that was read from a file is one that the format allows.
bool IsSound(const Plan& plan);

// If the runtime region is too small for this build, moves it past everything
// else in the file and returns true.
bool EnlargeRuntimeRegion(Plan& plan);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_PLAN_H_
