#include "engine/storage/take_over.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engine/recovery/recovery.h"
#include "engine/recovery/scan.h"
#include "engine/status_macros.h"
#include "engine/storage/seal.h"
#include "engine/storage/space.h"
#include "engine/write/session.h"
#include "engine/write/tokens.h"
#include "platform/clock.h"

namespace slabcache::internal {
namespace {

// What becomes of the runtime state.
enum class Runtime {
  kKept,
  kRebuilt,  // It is this build's, or all zeros, so its counters are kept.
  kCleared,  // It is cleared, and then rebuilt.
};

// A cache that starts empty, or from a snapshot, cannot know which tokens its
// callers still hold. Starting from the wall clock, at one token in 32 ns,
// keeps it ahead of any cache that averaged fewer writes than that, for the 36
// years that 2^55 tokens last.
uint64_t TokenFloor() {
  constexpr int64_t kEpochNanoseconds = 1'750'000'000'000'000'000;
  return std::clamp<int64_t>((UnixNanoseconds() - kEpochNanoseconds) / 32, 1,
                             int64_t{1} << 55);
}

void Clear(Core& core, const Region& region) {
  std::memset(core.At(region), 0, region.size);
}

// Marks the cache open, with one write of the whole header.
absl::Status WriteOpenHeader(Core& core, Header& header, uint64_t boot,
                             Time now) {
  header.state = FileState::kOpen;
  header.boot = boot;
  header.clock_source = core.clock.source().Identity(boot);
  header.clock_offset = static_cast<int64_t>(now) - core.clock.source().Read();
  AnchorTime(header, now);
  header.cas_ceiling = std::max(header.cas_ceiling, TokenFloor());
  if (core.participant.is_private()) {
    core.header() = header;
    return absl::OkStatus();
  }
  const File& file = core.participant.file();
  SLABCACHE_RETURN_IF_ERROR(file.Write(0, &header, sizeof header));
  return file.Sync();
}

absl::Status TakeOver(Core& core, const Header& found, uint64_t boot, Time now,
                      Runtime runtime, RecoveryReason reason) {
  Header header = found;
  if (runtime == Runtime::kCleared) header.runtime_signature = 0;
  SLABCACHE_RETURN_IF_ERROR(WriteOpenHeader(core, header, boot, now));
  if (runtime == Runtime::kCleared) {
    const uint64_t start = core.regions.runtime.offset;
    Clear(core,
          {start, core.MarksOfPages(0, header.sizing.end_page).end() - start});
  }
  StoreRelease(core.header().runtime_signature, core.runtime_layout.signature);
  core.clock.Restart(now);
  core.writer_slots.ReleaseAll();
  core.thread_rows.FreeAll();
  core.tap.Reset();
  if (runtime == Runtime::kKept) return absl::OkStatus();
  try {
    ExclusiveSession session(core, now);
    if (reason == RecoveryReason::kNone) {
      Rebuild(session);
    } else {
      Recover(session, reason);
    }
    return absl::OkStatus();
  } catch (const Abandoned&) {
    return absl::DataLossError(
        "the cache file is damaged: its items overlap or do not fit");
  }
}

// A copy or a snapshot may have holes, and even reading one in a full tmpfs
// would raise SIGBUS. The runtime region may lie past the file's end.
absl::Status FillHoles(const File& file, const File::Facts& facts, Image& image,
                       const Plan& plan) {
  if (facts.size < plan.file_size()) {
    SLABCACHE_RETURN_IF_ERROR(file.Resize(plan.file_size()));
  } else if (facts.allocated >= facts.size) {
    return absl::OkStatus();
  }
  SLABCACHE_RETURN_IF_ERROR(Reserve(file, image, SpaceOfTables(image.core)));
  const uint64_t limit =
      std::min(plan.limits.memory_limit, plan.sizing.capacity);
  const uint64_t margin = plan.settings.geometry.page_size + limit / 16;
  SLABCACHE_RETURN_IF_ERROR(
      file.CheckFreeSpace(limit - std::min(limit, facts.allocated + margin)));
  return Reserve(file, image,
                 SpaceOfPages(image.core, plan.settings.geometry.first_page,
                              plan.sizing.end_page));
}

// What an opener that is alone finds, and what it must do about that.
struct Diagnosis {
  slabcache_origin origin;
  Runtime runtime;
  RecoveryReason reason;
};

constexpr Diagnosis kIntact = {SLABCACHE_REOPENED, Runtime::kKept,
                               RecoveryReason::kNone};

// Changes nothing.
absl::StatusOr<Diagnosis> Examine(const Core& found, uint32_t format_version,
                                  uint64_t boot) {
  const Header& header = found.header();
  const File& file = found.participant.file();
  const bool is_own_runtime =
      header.runtime_signature == found.runtime_layout.signature;
  if (found.participant.is_on_disk()) Preload(found);
  Diagnosis diagnosis = {SLABCACHE_RECOVERED,
                         is_own_runtime ? Runtime::kRebuilt : Runtime::kCleared,
                         RecoveryReason::kLastUserDied};
  if (header.state != FileState::kOpen) {
    SLABCACHE_RETURN_IF_ERROR(CheckStoredSeal(found, format_version));
    if (IsRuntimeSealed(found, file)) return kIntact;
    // Another build's state, or none at all, is no sign of damage.
    diagnosis = {SLABCACHE_REOPENED, Runtime::kCleared,
                 is_own_runtime ? RecoveryReason::kBookkeepingChanged
                                : RecoveryReason::kNone};
  } else if (header.boot != boot) {
    // The disk may hold any mixture of old and new blocks.
    return MatchesItemSum(found)
               ? Diagnosis{SLABCACHE_RECOVERED, Runtime::kCleared,
                           diagnosis.reason}
               : Diagnosis{SLABCACHE_EMPTIED, Runtime::kCleared,
                           RecoveryReason::kMachineStopped};
  }
  SLABCACHE_RETURN_IF_ERROR(FindStoredFault(found));
  return diagnosis;
}

}  // namespace

absl::Status StartEmpty(Core& core, const Plan& plan, uint64_t boot) {
  WriteChunkSizes(core.At({}), plan);
  return TakeOver(core, HeaderFor(plan), boot, /*now=*/0, Runtime::kRebuilt,
                  RecoveryReason::kNone);
}

absl::StatusOr<slabcache_origin> Resume(Image& image, StoredCache stored,
                                        uint64_t boot) {
  Core& core = image.core;
  Header& header = stored.header;
  const File& file = core.participant.file();
  SLABCACHE_RETURN_IF_ERROR(CheckFlushState(header));
  // The header in the mapping may be of an earlier format.
  const Core found(core.At({}), &header, stored.plan, core.participant);

  Diagnosis diagnosis = kIntact;
  if (header.state != FileState::kIdle || !IsRuntimeSealed(found, file)) {
    SLABCACHE_ASSIGN_OR_RETURN(const File::Facts facts, file.Examine());
    absl::Cleanup give_space_back = [&] {
      if (facts.size < stored.plan.file_size())
        file.Resize(facts.size).IgnoreError();
      if (facts.allocated < facts.size) file.ReleaseUnwritten();
    };
    SLABCACHE_RETURN_IF_ERROR(FillHoles(file, facts, image, stored.plan));
    SLABCACHE_ASSIGN_OR_RETURN(diagnosis,
                               Examine(found, stored.format_version, boot));
    std::move(give_space_back).Cancel();
  }
  if (header.state == FileState::kOpen && header.boot != boot) {
    header.cas_ceiling =
        std::min(header.cas_ceiling + 2 * kTokensPerSync, kLastTokenCeiling);
  }
  if (diagnosis.origin == SLABCACHE_EMPTIED) {
    header.flushed_below = 0;
    core.slabs.ClearRecords();
    Clear(core, core.regions.journal);
    SLABCACHE_RETURN_IF_ERROR(file.Sync());
  }
  // A file has no sum if it is a snapshot, or has been in memory.
  if (!core.item_sum.is_kept()) {
    header.item_sums = {};
  } else if (found.item_sum.Matches(0)) {
    header.item_sums.fill(SumOfItems(found));
  }
  const Time now = EstimateTime(header, core.clock.source(), boot);
  SLABCACHE_RETURN_IF_ERROR(
      TakeOver(core, header, boot, now, diagnosis.runtime, diagnosis.reason));
  return diagnosis.origin;
}

}  // namespace slabcache::internal
