#include "engine/storage/take_over.h"

#include <algorithm>
#include <cstring>

#include "engine/recovery/recovery.h"
#include "engine/status_macros.h"
#include "engine/storage/seal.h"
#include "engine/write/session.h"
#include "engine/write/tokens.h"
#include "platform/clock.h"

namespace slabcache::internal {
namespace {

// What becomes of the runtime state.
enum class Runtime {
  kKept,
  kRebuilt,  // It is this build's, so its counters are kept.
  kCleared,  // It is cleared, and then rebuilt.
  kNew,      // It is all zeros, and is built.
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
absl::Status WriteOpenHeader(Core& core, Header header, uint64_t boot,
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

absl::Status TakeOver(Core& core, Header header, uint64_t boot, Time now,
                      Runtime runtime, RecoveryReason reason) {
  if (runtime == Runtime::kCleared) header.runtime_signature = 0;
  SLABCACHE_RETURN_IF_ERROR(WriteOpenHeader(core, header, boot, now));
  if (runtime == Runtime::kCleared) {
    Clear(core, {core.regions.runtime.offset, core.runtime_layout.size});
  }
  StoreRelease(core.header().runtime_signature, core.runtime_layout.signature);
  core.clock.Restart(now);
  core.writer_slots.ReleaseAll();
  core.read_counters.FreeAllRows();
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

// A copy or a snapshot may have holes, and the runtime region may have moved.
absl::Status ReserveWholeFile(const File& file, uint64_t size) {
  SLABCACHE_ASSIGN_OR_RETURN(const File::Facts facts, file.Examine());
  if (facts.size < size) SLABCACHE_RETURN_IF_ERROR(file.Resize(size));
  return file.Reserve(0, size);
}

}  // namespace

absl::Status StartEmpty(Core& core, const Plan& plan, uint64_t boot) {
  WriteChunkSizes(core.At({}), plan);
  return TakeOver(core, HeaderFor(plan), boot, /*now=*/0, Runtime::kNew,
                  RecoveryReason::kNone);
}

absl::StatusOr<slabcache_origin> Resume(Core& core, StoredCache stored,
                                        uint64_t boot) {
  Header& header = stored.header;
  const File& file = core.participant.file();
  SLABCACHE_RETURN_IF_ERROR(CheckFlushState(header));
  // Reading a hole in a full tmpfs would raise SIGBUS too.
  SLABCACHE_RETURN_IF_ERROR(file.Reserve(0, stored.plan.settings.size()));

  // The header in the mapping may be of an earlier format.
  const Core found(core.At({}), &header, stored.plan, core.participant);
  slabcache_origin origin = SLABCACHE_RECOVERED;
  RecoveryReason reason = RecoveryReason::kLastUserDied;
  Runtime runtime = header.runtime_signature == core.runtime_layout.signature
                        ? Runtime::kRebuilt
                        : Runtime::kCleared;
  if (header.state == FileState::kClosed) {
    origin = SLABCACHE_REOPENED;
    SLABCACHE_RETURN_IF_ERROR(CheckStoredSeal(found, stored.format_version));
    // Another build's state, or none at all, is no sign of damage.
    reason = runtime == Runtime::kRebuilt ? RecoveryReason::kBookkeepingChanged
                                          : RecoveryReason::kNone;
    runtime = IsRuntimeSealed(found) ? Runtime::kKept : Runtime::kCleared;
  } else if (header.boot != boot) {
    // The disk may hold any mixture of old and new blocks.
    origin = SLABCACHE_EMPTIED;
    reason = RecoveryReason::kMachineStopped;
    runtime = Runtime::kCleared;
    header.cas_ceiling =
        std::min(header.cas_ceiling + 2 * kTokensPerSync, kLastTokenCeiling);
    header.flushed_below = 0;
    Clear(core, core.regions.page_records);
    Clear(core, core.regions.journal);
    SLABCACHE_RETURN_IF_ERROR(file.Sync());
  }
  if (runtime != Runtime::kKept)
    SLABCACHE_RETURN_IF_ERROR(FindStoredFault(found));

  SLABCACHE_RETURN_IF_ERROR(ReserveWholeFile(file, stored.plan.file_size()));
  const Time now = EstimateTime(header, core.clock.source(), boot);
  SLABCACHE_RETURN_IF_ERROR(TakeOver(core, header, boot, now, runtime, reason));
  return origin;
}

}  // namespace slabcache::internal
