#include "engine/storage/snapshot.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "engine/layout/tally.h"
#include "engine/status_macros.h"
#include "engine/storage/cache_file.h"
#include "engine/storage/copy.h"
#include "engine/storage/growth.h"
#include "engine/storage/plan.h"
#include "engine/storage/stored_cache.h"

namespace slabcache::internal {
namespace {

uint64_t CountStores(const Core& core) {
  return AddUp(core).total.counters[ClassCounter::kStore];
}

// Writers may put more items past the walk than the cache holds at once. The
// copy is then made again with more pages than its limit allows, and its first
// open shrinks it.
absl::StatusOr<std::unique_ptr<Copy>> CopyItems(Core& source,
                                                const std::string& path) {
  SLABCACHE_ASSIGN_OR_RETURN(const StoredCache stored, ReadMappedCache(source));
  if (source.IsSuperseded()) return absl::CancelledError();
  const Plan& present = stored.plan;
  Plan plan = present;
  for (uint64_t extra = present.sizing.capacity / 8;; extra *= 2) {
    SLABCACHE_ASSIGN_OR_RETURN(std::unique_ptr<Copy> copy,
                               Copy::Create(plan, path));
    MarkGaps(source, present, copy->image().core);
    const uint64_t stores = CountStores(source);
    SLABCACHE_ASSIGN_OR_RETURN(const double share, copy->Fill(source));
    // Items that were all in the cache at one moment had room for an index.
    if (share == 1 &&
        (copy->HasRoomForIndex() || CountStores(source) == stores)) {
      if (plan.sizing.end_page != present.sizing.end_page) {
        // So that the first open has no need to evict.
        SLABCACHE_RETURN_IF_ERROR(copy->DropDeparted(source));
      }
      return copy;
    }
    if (plan.sizing.end_page < plan.settings.geometry.page_count) {
      plan.sizing.end_page = plan.settings.geometry.page_count;
    } else if (extra > kLargestLimit) {
      return absl::ResourceExhaustedError(
          "the items that were stored meanwhile do not fit in a snapshot");
    } else {
      plan =
          EnlargedPlan(present, present.sizing.capacity + extra).value_or(plan);
    }
  }
}

// Returns the file at the path, if any, with its open lock held so that nobody
// starts to use it before it is replaced.
absl::StatusOr<std::optional<LockedFile>> ClaimPath(const std::string& path,
                                                    uint64_t boot) {
  absl::StatusOr<LockedFile> locked = LockFile(path, {});
  if (absl::IsNotFound(locked.status())) return std::nullopt;
  SLABCACHE_RETURN_IF_ERROR(locked.status());
  SLABCACHE_ASSIGN_OR_RETURN(const bool alone, locked->IsAlone());
  if (!alone) {
    return absl::FailedPreconditionError(
        "it is a cache that is open, so a snapshot cannot replace it");
  }
  SLABCACHE_ASSIGN_OR_RETURN(const bool unfinished,
                             IsUnfinished(locked->file()));
  if (!unfinished) {
    SLABCACHE_RETURN_IF_ERROR(ReadStoredCache(locked->file(), boot).status());
  }
  return *std::move(locked);
}

absl::Status Install(const File& snapshot, const std::string& path,
                     uint64_t boot) {
  absl::Status status = snapshot.Publish(path, /*replace=*/false);
  if (!absl::IsAlreadyExists(status)) return status;
  SLABCACHE_ASSIGN_OR_RETURN(const std::optional<LockedFile> replaced,
                             ClaimPath(path, boot));
  return snapshot.Publish(path, /*replace=*/replaced.has_value());
}

}  // namespace

absl::Status WriteSnapshot(Core& core, const std::string& path) {
  const NoCancellation no_cancellation;
  SLABCACHE_ASSIGN_OR_RETURN(const uint64_t boot, ThisBoot());
  SLABCACHE_RETURN_IF_ERROR(ClaimPath(path, boot).status());
  SLABCACHE_RETURN_IF_ERROR(MakeFolders(path, /*shared=*/false));

  SLABCACHE_ASSIGN_OR_RETURN(const std::unique_ptr<Copy> copy,
                             CopyItems(core, path));
  SLABCACHE_RETURN_IF_ERROR(copy->Finish(core, boot));
  return Install(copy->file(), path, boot);
}

}  // namespace slabcache::internal
