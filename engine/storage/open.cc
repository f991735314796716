#include "engine/storage/open.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "engine/operations/transaction.h"
#include "engine/recovery/recovery.h"
#include "engine/status_macros.h"
#include "engine/storage/fork.h"
#include "engine/storage/seal.h"

namespace slabcache::internal {
namespace {

// A cache that starts empty, or from a snapshot, cannot know which tokens its
// callers still hold. Starting from the wall clock, at one token in 32 ns,
// keeps it ahead of them for the 36 years that 2^55 tokens last.
void RaiseTokensToWallClock(Header& header) {
  constexpr int64_t kEpochSeconds = 1'750'000'000;
  const int64_t ticks = (absl::Now() - absl::FromUnixSeconds(kEpochSeconds)) /
                        absl::Nanoseconds(32);
  header.cas_ceiling = std::max<uint64_t>(
      header.cas_ceiling, std::clamp<int64_t>(ticks, 1, int64_t{1} << 55));
}

absl::Status RebuildAlone(Core& core, Time now) {
  try {
    Session session(core, Scope::kExclusive, now);
    Rebuild(session, Leases::kDrop);
    return absl::OkStatus();
  } catch (const Abandoned&) {
    return absl::DataLossError(
        "the cache file is damaged: its items overlap or do not fit");
  }
}

// Makes the cache this process's, when it has no other user. The order lets a
// kill or a power loss at any point be recognised for what it is.
absl::Status TakeOver(Image& image, const Host& host, Time now, bool rebuild) {
  Core& core = image.core;
  Header& header = *core.header;
  core.clock.Set(now);
  ReleaseFence();
  header.host = host;
  header.runtime_version = kRuntimeVersion;
  if (image.file.is_open()) {
    StoreRelease(header.state, FileState::kOpen);
    SLABCACHE_RETURN_IF_ERROR(image.file.Sync());
    core.writer_slots.ResetGates();
  }
  core.clock.Anchor(now);
  core.read_counters.ForgetOwners();
  RaiseTokensToWallClock(header);
  return rebuild ? RebuildAlone(core, now) : absl::OkStatus();
}

absl::Status Initialize(Image& image, const Plan& plan, const Host& host) {
  Format(image.core, plan);
  return TakeOver(image, host, 0, /*rebuild=*/true);
}

// Huge pages are quicker both to allocate and to use.
absl::Status ReserveSpace(const CacheFile& file, uint64_t size) {
  if (file.SeedMemory(size, kHugePage)) {
    SLABCACHE_ASSIGN_OR_RETURN(
        const Mapping mapping,
        Mapping::OfFile(file.descriptor(), size, /*writable=*/true));
    mapping.MakeHugePages();
  }
  return file.Reserve(0, size);
}

absl::StatusOr<std::unique_ptr<Image>> Create(CacheFile& file,
                                              const Options& options,
                                              const ClockSource& clock,
                                              const Host& host) {
  SLABCACHE_ASSIGN_OR_RETURN(const Plan plan, MakePlan(options));
  SLABCACHE_RETURN_IF_ERROR(file.Restrict(options.allow_other_users));
  SLABCACHE_RETURN_IF_ERROR(file.Resize(0));
  absl::Cleanup give_space_back = [&file] { file.Resize(0).IgnoreError(); };
  // The header comes first, so that what a kill leaves is known to be ours.
  const Header header = NewHeader(plan);
  SLABCACHE_RETURN_IF_ERROR(file.WriteStart(&header, sizeof header));
  SLABCACHE_RETURN_IF_ERROR(file.Sync());
  SLABCACHE_RETURN_IF_ERROR(file.Resize(plan.settings.size()));
  SLABCACHE_RETURN_IF_ERROR(ReserveSpace(file, plan.settings.size()));
  SLABCACHE_ASSIGN_OR_RETURN(std::unique_ptr<Image> image,
                             MapImage(file, plan, clock, /*writable=*/true));
  std::move(give_space_back).Cancel();
  SLABCACHE_RETURN_IF_ERROR(Initialize(*image, plan, host));
  return image;
}

// Thread ids name the holders of locks, and the clock is shared, so all users
// must agree on what those mean.
absl::Status Join(Image& image, const Host& host) {
  const Header& header = *image.core.header;
  image.origin = SLABCACHE_JOINED;
  auto in_use = [](std::string_view how) {
    return absl::FailedPreconditionError(
        absl::StrCat("the cache is in use ", how));
  };
  if (header.state != FileState::kOpen || header.host.boot != host.boot) {
    return in_use("on another machine, or its header is damaged");
  }
  if (header.runtime_version != kRuntimeVersion) {
    return in_use(absl::StrCat("by a library with runtime layout ",
                               header.runtime_version, ", and this one's is ",
                               kRuntimeVersion, "; stop its users first"));
  }
  if (header.host.pid_namespace != host.pid_namespace) {
    return in_use("in another PID namespace, where its locks would be unsafe");
  }
  if (header.host.clock_source != host.clock_source) {
    return in_use("with another clock");
  }
  return absl::OkStatus();
}

void ClearRuntime(const Core& core) {
  std::memset(core.base() + core.runtime_offset, 0,
              core.bookkeeping_size() - core.runtime_offset);
}

// The disk may hold any mixture of old and new blocks.
absl::Status DropItems(Image& image) {
  const Core& core = image.core;
  std::fill_n(core.page_records, core.settings.geometry.page_count,
              PageRecord{});
  if (core.journal != nullptr) *core.journal = {};
  ClearRuntime(core);
  return image.file.Sync();
}

absl::Status Reopen(Image& image, const Host& host) {
  const Core& core = image.core;
  Header& header = *core.header;
  SLABCACHE_RETURN_IF_ERROR(CheckFlushState(header));
  // A copy or a snapshot may have holes.
  SLABCACHE_RETURN_IF_ERROR(image.file.Reserve(0, core.settings.size()));
  bool rebuild = true;
  if (header.state == FileState::kClosed) {
    image.origin = SLABCACHE_REOPENED;
    SLABCACHE_RETURN_IF_ERROR(CheckStoredSeal(core));
    rebuild = !IsRuntimeSealed(core);
    if (rebuild) {
      SLABCACHE_RETURN_IF_ERROR(FindStoredFault(core));
      ClearRuntime(core);
    }
  } else if (header.host.boot != host.boot) {
    image.origin = SLABCACHE_EMPTIED;
    SLABCACHE_RETURN_IF_ERROR(DropItems(image));
    ++header.recoveries;
  } else {
    image.origin = SLABCACHE_RECOVERED;
    SLABCACHE_RETURN_IF_ERROR(FindStoredFault(core));
    if (header.runtime_version != kRuntimeVersion) ClearRuntime(core);
    ++header.recoveries;
  }
  return TakeOver(image, host, core.clock.Estimate(host.clock_source), rebuild);
}

absl::StatusOr<std::unique_ptr<Image>> OpenEntered(CacheFile& file,
                                                   const Options& options,
                                                   const ClockSource& clock) {
  SLABCACHE_ASSIGN_OR_RETURN(const Host host, ThisHost(clock));
  SLABCACHE_ASSIGN_OR_RETURN(const bool alone, file.IsAlone());
  SLABCACHE_ASSIGN_OR_RETURN(const bool unfinished, IsUnfinished(file));
  if (alone && unfinished) return Create(file, options, clock, host);

  SLABCACHE_ASSIGN_OR_RETURN(const Plan plan, ReadPlan(file));
  SLABCACHE_RETURN_IF_ERROR(CheckAgreement(options, plan.settings));
  SLABCACHE_ASSIGN_OR_RETURN(std::unique_ptr<Image> image,
                             MapImage(file, plan, clock, /*writable=*/true));
  SLABCACHE_RETURN_IF_ERROR(alone ? Reopen(*image, host) : Join(*image, host));
  return image;
}

absl::Status MarkClosed(CacheFile& file, const ClockSource& clock) {
  SLABCACHE_ASSIGN_OR_RETURN(const Plan plan, ReadPlan(file));
  SLABCACHE_ASSIGN_OR_RETURN(const std::unique_ptr<Image> image,
                             MapImage(file, plan, clock, /*writable=*/true));
  Core& core = image->core;
  // Another user may have died in the middle of a change.
  const Time now = core.clock.Precise();
  if (Transact(core, Scope::kExclusive, now, [](Session&) {
        return Attempt(SLABCACHE_OK);
      }) != SLABCACHE_OK) {
    return absl::DataLossError("the cache is damaged beyond recovery");
  }
  core.clock.Anchor(now);
  SealStored(core);
  SealRuntime(core);
  SLABCACHE_RETURN_IF_ERROR(image->file.Sync());
  StoreRelease(core.header->state, FileState::kClosed);
  return image->file.Sync();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Image>> OpenPrivate(const Options& options,
                                                   const ClockSource& clock) {
  InstallForkHandlers();
  SLABCACHE_ASSIGN_OR_RETURN(const Plan plan, MakePlan(options));
  CacheFile none;
  SLABCACHE_ASSIGN_OR_RETURN(std::unique_ptr<Image> image,
                             MapImage(none, plan, clock, /*writable=*/true));
  SLABCACHE_RETURN_IF_ERROR(Initialize(*image, plan, Host{}));
  image->mapping.PreferHugePages();
  PauseDuringForks(image->core);
  return image;
}

absl::StatusOr<std::unique_ptr<Image>> OpenShared(const std::string& path,
                                                  const Options& options,
                                                  const ClockSource& clock) {
  InstallForkHandlers();
  SLABCACHE_ASSIGN_OR_RETURN(
      CacheFile file,
      CacheFile::Enter(path, {.create = true,
                              .allow_other_users = options.allow_other_users}));
  absl::StatusOr<std::unique_ptr<Image>> image =
      OpenEntered(file, options, clock);
  if (!image.ok()) {
    if (file.was_created() && file.Size().value_or(1) == 0)
      unlink(path.c_str());
    return image;
  }
  SLABCACHE_RETURN_IF_ERROR((*image)->file.DeclarePresence());
  (*image)->file.LeaveDoor();
  return image;
}

absl::Status Close(std::unique_ptr<Image> image) {
  if (!image->file.is_open()) {
    WithdrawFromForks(image->core);
    return absl::OkStatus();
  }
  // A forked process may share this handle's presence. Only after letting go of
  // it, mapping and all, can a second handle tell whether anyone still has it.
  const ClockSource clock = image->core.clock.source();
  SLABCACHE_ASSIGN_OR_RETURN(CacheFile file, image->file.EnterAgain());
  image.reset();
  SLABCACHE_ASSIGN_OR_RETURN(const bool alone, file.IsAlone());
  return alone ? MarkClosed(file, clock) : absl::OkStatus();
}

}  // namespace slabcache::internal
