#include "engine/storage/reconfigure.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/layout/tally.h"
#include "engine/memory/shrink.h"
#include "engine/operations/transaction.h"
#include "engine/status_macros.h"
#include "engine/storage/copy.h"
#include "engine/storage/plan.h"
#include "engine/storage/resize.h"
#include "engine/storage/space.h"
#include "engine/storage/stored_cache.h"
#include "platform/path.h"

namespace slabcache::internal {
namespace {

// Whether the items of one could stay where they are under the other.
bool HaveSameLayout(const Settings& left, const Settings& right) {
  return left.growth_factor == right.growth_factor &&
         left.min_chunk_size == right.min_chunk_size &&
         left.eviction == right.eviction &&
         left.geometry.page_size == right.geometry.page_size;
}

absl::Status DoNotFit() {
  return absl::ResourceExhaustedError("the items do not fit");
}

class Reconfiguration {
 public:
  Reconfiguration(Connection& connection, uint64_t boot)
      : connection_(connection), boot_(boot) {}

  absl::StatusOr<bool> Run(Options options) {
    SLABCACHE_ASSIGN_OR_RETURN(const StoredCache stored,
                               ReadMappedCache(connection_.core()));
    const Plan& present = stored.plan;
    SLABCACHE_ASSIGN_OR_RETURN(const Plan wanted, MakePlan(options, present));
    const bool needs_copy = !HaveSameLayout(wanted.settings, present.settings);
    // The copy may lack space beside the original, or a folder to be made in.
    if (needs_copy && Replace(wanted).ok()) return true;

    const uint64_t limit = wanted.limits.memory_limit;
    // The items may not fit, or the file system may be full.
    Resize(connection_, limit, Resizing::kAlone).IgnoreError();
    SLABCACHE_RETURN_IF_ERROR(
        ChooseMaxValueSize(wanted.sizing.chosen_max_value_size));
    if (HasExcessSpace(connection_.core()))
      ReleaseExcessSpace(connection_.core());
    if (!needs_copy || limit == present.limits.memory_limit) return false;

    // Shrinking may have made room for the copy, or the old limit may allow
    // one.
    options.memory_limit = connection_.core().memory_limit();
    const absl::StatusOr<Plan> second = MakePlan(options, present);
    return second.ok() && !HaveSameLayout(second->settings, present.settings) &&
           Replace(*second).ok();
  }

 private:
  absl::Status ChooseMaxValueSize(uint64_t size) {
    Core& core = connection_.core();
    SLABCACHE_ASSIGN_OR_RETURN(StoredCache stored, ReadMappedCache(core));
    Plan& plan = stored.plan;
    const bool is_new =
        std::exchange(plan.sizing.chosen_max_value_size, size) != size;
    // The default may have changed since the file was written, too.
    SetLimits(plan, core.memory_limit(), core.slabs.usable_pages());
    if (!is_new && plan.limits.max_value_size == core.max_value_size())
      return absl::OkStatus();
    return StopWritersAndRun(core, [&](ExclusiveSession& session) {
      return WritePlan(session, core, plan);
    });
  }

  absl::Status Replace(const Plan& wanted) {
    Core& source = connection_.core();
    const std::string path = RealPath(source.participant.path());
    SLABCACHE_ASSIGN_OR_RETURN(const File::Facts facts,
                               source.participant.file().Examine());
    // Each open may try again, so the usual failure must be quick.
    if (!source.policy.evicts() &&
        AddUp(source).total.bytes > wanted.limits.memory_limit)
      return DoNotFit();
    SLABCACHE_ASSIGN_OR_RETURN(const std::unique_ptr<Copy> copy,
                               Copy::Create(wanted, path));
    const File& file = copy->file();
    if (file.id().device != source.participant.file().id().device) {
      return absl::UnavailableError("the file is a mount point");
    }
    SLABCACHE_RETURN_IF_ERROR(file.SetOwner(facts.owner, facts.group));
    SLABCACHE_RETURN_IF_ERROR(file.SetPermissions(facts.permissions));
    // All of it, so that the new file is sure to open once the old has gone.
    SLABCACHE_RETURN_IF_ERROR(
        file.CheckFreeSpace(wanted.file_size() - wanted.regions.runtime.end()));
    SLABCACHE_RETURN_IF_ERROR(
        Reserve(file, copy->image(), {{{0, wanted.file_size()}}}));
    for (;;) {
      SLABCACHE_ASSIGN_OR_RETURN(const double share, copy->Fill(source));
      if (share == 1 && copy->HasRoomForIndex()) break;
      if (!source.policy.evicts()) return DoNotFit();
      SLABCACHE_RETURN_IF_ERROR(
          StopWritersAndRun(source, [&](ExclusiveSession& session) {
            GatherRoom(session);
            // A little fewer, to leave room for the index.
            const double wanted = ItemBytes(source) * share * 0.98;
            while (ItemBytes(source) > wanted && RemoveLeastValuable(session))
              continue;
            return absl::OkStatus();
          }));
    }
    SLABCACHE_RETURN_IF_ERROR(copy->Finish(source, boot_));
    return file.Publish(path, /*replace=*/true);
  }

  Connection& connection_;
  const uint64_t boot_;
};

}  // namespace

absl::Status CheckOptions(const Options& options, const Plan& present) {
  SLABCACHE_RETURN_IF_ERROR(MakePlan(options, present).status());
  const Eviction actual = present.settings.eviction;
  const Eviction asked = options.eviction.value_or(actual);
  if ((asked == Eviction::kNone) == (actual == Eviction::kNone)) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "--eviction is ", EvictionName(asked), ", but the file's is ",
      EvictionName(actual),
      ", and a cache cannot change whether it evicts; leave the option out, or "
      "remove the file"));
}

absl::StatusOr<bool> ReconfigureAlone(Connection& connection,
                                      const Participant::OpenLock&,
                                      const Options& options, uint64_t boot) {
  return Reconfiguration(connection, boot).Run(options);
}

uint32_t ChangesBetween(const Plan& before, const Plan& after,
                        const Options& options) {
  auto is_met = [](const auto& option, const auto& actual) {
    return !option || *option == actual;
  };
  const Settings& settings = after.settings;
  const bool is_all_met =
      is_met(options.memory_limit, after.limits.memory_limit) &&
      is_met(options.max_value_size, after.limits.max_value_size) &&
      is_met(options.growth_factor, settings.growth_factor) &&
      is_met(options.min_chunk_size, settings.min_chunk_size) &&
      is_met(options.page_size, settings.geometry.page_size) &&
      is_met(options.eviction, settings.eviction);
  const bool is_reconfigured =
      !HaveSameLayout(before.settings, settings) ||
      (options.max_value_size &&
       before.limits.max_value_size != after.limits.max_value_size);
  const uint64_t old_limit = before.limits.memory_limit;
  const uint64_t new_limit = after.limits.memory_limit;
  return (new_limit > old_limit ? SLABCACHE_GREW : 0) |
         (new_limit < old_limit ? SLABCACHE_SHRANK : 0) |
         (is_reconfigured ? SLABCACHE_RECONFIGURED : 0) |
         (is_all_met ? 0 : SLABCACHE_OPTIONS_UNMET);
}

}  // namespace slabcache::internal
