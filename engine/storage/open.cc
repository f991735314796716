#include "engine/storage/open.h"

#include <memory>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "engine/status_macros.h"
#include "engine/storage/cache_file.h"
#include "engine/storage/plan.h"
#include "engine/storage/stored_cache.h"
#include "engine/storage/take_over.h"
#include "platform/path.h"

namespace slabcache::internal {
namespace {

absl::Status InUse(std::string_view how) {
  return absl::FailedPreconditionError(
      absl::StrCat("the cache is in use ", how));
}

// Users share the runtime state and the clock, so they must agree on both.
absl::Status CheckCanShare(const Core& core, const Header& header,
                           uint64_t boot) {
  if (header.boot != boot) {
    return InUse("on another machine, or its header is damaged");
  }
  if (header.runtime_signature != core.runtime_layout.signature) {
    return InUse(
        "by a build of the library with another runtime layout; stop its users "
        "first");
  }
  if (header.clock_source != core.clock.source().Identity(boot)) {
    return InUse("with another clock");
  }
  return absl::OkStatus();
}

// For a participant that had lost its lock on the file for a while.
absl::Status Rejoin(Core& core, uint64_t boot) {
  Header& header = core.header();
  SLABCACHE_RETURN_IF_ERROR(CheckCanShare(core, header, boot));
  core.read_counters.ForgetOwnRows();
  if (header.state == FileState::kOpen) return absl::OkStatus();
  StoreRelease(header.state, FileState::kOpen);
  return core.participant.file().Sync();
}

// Huge pages are quicker both to allocate and to use. The kernel makes one only
// where a page is allocated already.
absl::Status ReserveSpace(const File& file, const Mapping& mapping,
                          uint64_t size) {
  if (file.FitsInMemory(size)) {
    for (uint64_t offset = 0; offset < size; offset += kHugePage) {
      file.Reserve(offset, 1).IgnoreError();
    }
    mapping.MakeHugePages();
  }
  return file.Reserve(0, size);
}

// One open of a file, under its open lock.
class Opener {
 public:
  Opener(LockedFile& locked, const Options& options, const ClockSource& clock,
         uint64_t boot)
      : locked_(locked),
        file_(locked.file()),
        options_(options),
        clock_(clock),
        boot_(boot) {}

  absl::StatusOr<Handle*> Run() {
    SLABCACHE_ASSIGN_OR_RETURN(const slabcache_origin origin, Prepare());
    SLABCACHE_RETURN_IF_ERROR(locked_.participant->Join(
        locked_.open_lock, [&core = handle_->core(), boot = boot_] {
          return Rejoin(core, boot);
        }));
    // A restarted worker need not wait for a write to meet its old locks.
    handle_->core().writer_slots.ReleaseDeadHolders();
    handle_->Start(std::move(locked_.participant), origin);
    return handle_.release();
  }

 private:
  absl::StatusOr<slabcache_origin> Prepare() {
    SLABCACHE_ASSIGN_OR_RETURN(const bool alone, locked_.IsAlone());
    SLABCACHE_ASSIGN_OR_RETURN(const bool unfinished, IsUnfinished(file_));
    if (alone && unfinished) {
      SLABCACHE_RETURN_IF_ERROR(Create());
      return SLABCACHE_CREATED;
    }

    SLABCACHE_ASSIGN_OR_RETURN(StoredCache stored,
                               ReadStoredCache(file_, boot_));
    if (!alone && stored.format_version != kFormatVersion) {
      return InUse(absl::StrCat(
          "by an earlier release of the library, in format ",
          stored.format_version,
          "; stop those users first, and the next open will migrate it"));
    }
    SLABCACHE_RETURN_IF_ERROR(CheckAgreement(options_, stored.plan.settings));
    SLABCACHE_RETURN_IF_ERROR(Map(stored.plan));
    if (alone) return Resume(handle_->core(), std::move(stored), boot_);

    SLABCACHE_RETURN_IF_ERROR(
        CheckCanShare(handle_->core(), stored.header, boot_));
    // The file may be marked closed although it has a user: one that had lost
    // its lock, and has since forked a child with a new one.
    SLABCACHE_RETURN_IF_ERROR(Rejoin(handle_->core(), boot_));
    return SLABCACHE_JOINED;
  }

  absl::Status Create() {
    SLABCACHE_ASSIGN_OR_RETURN(const Plan plan, MakePlan(options_));
    SLABCACHE_RETURN_IF_ERROR(Restrict(file_, options_.allow_other_users));
    SLABCACHE_RETURN_IF_ERROR(file_.Resize(0));
    absl::Cleanup give_space_back = [this] { file_.Resize(0).IgnoreError(); };
    // The header comes first, so that what a kill leaves is known to be ours.
    const Header header = HeaderFor(plan);
    SLABCACHE_RETURN_IF_ERROR(file_.Write(0, &header, sizeof header));
    SLABCACHE_RETURN_IF_ERROR(file_.Sync());
    SLABCACHE_RETURN_IF_ERROR(file_.Resize(plan.file_size()));
    SLABCACHE_RETURN_IF_ERROR(Map(plan));
    SLABCACHE_RETURN_IF_ERROR(
        ReserveSpace(file_, handle_->mapping(), plan.file_size()));
    std::move(give_space_back).Cancel();
    return StartEmpty(handle_->core(), plan, boot_);
  }

  absl::Status Map(const Plan& plan) {
    SLABCACHE_ASSIGN_OR_RETURN(
        Mapping mapping,
        Mapping::OfFile(file_, plan.file_size(), /*writable=*/true));
    handle_ = std::make_unique<Handle>(std::move(mapping), plan,
                                       *locked_.participant, clock_);
    return absl::OkStatus();
  }

  LockedFile& locked_;
  const File& file_;
  const Options& options_;
  const ClockSource& clock_;
  const uint64_t boot_;
  std::unique_ptr<Handle> handle_;
};

}  // namespace

absl::StatusOr<Handle*> OpenPrivate(const Options& options,
                                    const ClockSource& clock) {
  SLABCACHE_ASSIGN_OR_RETURN(const Plan plan, MakePlan(options));
  SLABCACHE_ASSIGN_OR_RETURN(Mapping mapping,
                             Mapping::Private(plan.file_size()));
  // Read now, since a later first reading would shift this cache's clock.
  ReadBootClockOffset();
  auto participant = std::make_unique<Participant>();
  auto handle =
      std::make_unique<Handle>(std::move(mapping), plan, *participant, clock);
  SLABCACHE_RETURN_IF_ERROR(StartEmpty(handle->core(), plan, /*boot=*/0));
  handle->mapping().PreferHugePages();
  handle->Start(std::move(participant), SLABCACHE_CREATED);
  return handle.release();
}

absl::StatusOr<Handle*> OpenShared(const std::string& path,
                                   const Options& options,
                                   const ClockSource& clock) {
  SLABCACHE_ASSIGN_OR_RETURN(const uint64_t boot, ThisBoot());
  SLABCACHE_ASSIGN_OR_RETURN(
      LockedFile locked,
      LockFile(path, {.create = true,
                      .allow_other_users = options.allow_other_users}));
  absl::StatusOr<Handle*> handle = Opener(locked, options, clock, boot).Run();
  if (!handle.ok() && locked.was_created) {
    const absl::StatusOr<File::Facts> facts = locked.file().Examine();
    if (facts.ok() && facts->size == 0) RemoveFile(path);
  }
  return handle;
}

}  // namespace slabcache::internal
