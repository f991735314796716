#include "engine/inspection/live_index.h"

#include <chrono>

#include "engine/index/optimistic_read.h"
#include "engine/items/extension.h"
#include "platform/thread.h"

namespace slabcache::inspection {
namespace {

// The first tries follow each other at once, and the rest a pause apart.
constexpr int kEagerTries = 64;
constexpr std::chrono::milliseconds kPause(1);
constexpr int kTriesUntilStuck = kEagerTries + 1000;
constexpr int kMostTries = kEagerTries + 3000;

}  // namespace

bool HasLiveIndex(const ReadOnlyCache& cache) {
  return cache.has_users() && cache.has_runtime() &&
         !cache.core().index.state().broken();
}

absl::StatusOr<BucketReading> ReadBucket(
    const Core& core, uint64_t hash, WaitForWriter wait,
    absl::FunctionRef<void(const internal::Bucket&)> read) {
  bool is_always_invalid = true;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (tries > kEagerTries) internal::Sleep(kPause);
    const internal::IndexState state = core.index.state();
    const internal::Probe probe = {hash, state,
                                   core.index.CheckedHome(state, hash)};
    is_always_invalid &= probe.home == nullptr && !state.broken();
    if (probe.home == nullptr || state.broken()) continue;
    const internal::OptimisticRead attempt(core.index, probe);
    if (attempt.is_held() && wait == WaitForWriter::kYes &&
        tries < kTriesUntilStuck) {
      continue;
    }
    read(*probe.home);
    if (attempt.Validate()) return BucketReading{state, attempt.is_held()};
  }
  if (is_always_invalid) {
    return absl::DataLossError(
        "the index is damaged: it leads outside its pages");
  }
  return absl::UnavailableError(
      "the index is being rebuilt or rewritten; try again");
}

Chunk FindInBucket(const Core& core, const internal::Bucket& home,
                   uint64_t hash, std::string_view key) {
  Chunk found = internal::kNoChunk;
  core.index.Find(home, hash, [&](Chunk chunk) {
    if (!key.empty() && HasKey(core.items, core.items.At(chunk), key))
      found = chunk;
    return found != internal::kNoChunk;
  });
  return found;
}

}  // namespace slabcache::inspection
