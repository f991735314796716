#include "tools/dump/live_index.h"

#include <atomic>
#include <chrono>
#include <thread>

#include "sync/lock.h"

namespace slabcache::tools::dump {
namespace {

// The first tries follow each other at once, and the rest a pause apart.
constexpr int kEagerTries = 64;
constexpr std::chrono::milliseconds kPause(1);
constexpr int kTriesUntilStuck = kEagerTries + 1000;
constexpr int kMostTries = kEagerTries + 3000;

}  // namespace

bool HasLiveIndex(const Subject& subject) {
  return subject.has_users() && subject.has_runtime() &&
         !subject.core().index.state().broken();
}

absl::StatusOr<BucketReading> ReadBucket(
    const Core& core, uint64_t hash, Patience patience,
    absl::FunctionRef<void(internal::Bucket&)> read) {
  bool is_astray = true;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (tries > kEagerTries) std::this_thread::sleep_for(kPause);
    const internal::IndexState state = core.index.state();
    internal::Bucket* home = core.index.CheckedHome(state, hash);
    is_astray &= home == nullptr && !state.broken();
    if (home == nullptr || state.broken()) continue;
    const internal::LockWord version = internal::LoadAcquire(home->version);
    const bool is_held = internal::IsHeld(version);
    if (is_held && patience != Patience::kNone && tries < kTriesUntilStuck) {
      continue;
    }
    read(*home);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (internal::Load(home->version) == version &&
        core.index.state() == state) {
      return BucketReading{state, is_held};
    }
  }
  return is_astray ? absl::DataLossError(
                         "the index is damaged: it leads outside its pages")
                   : absl::UnavailableError(
                         "the index is being rebuilt or rewritten; try again");
}

Chunk FindInBucket(const Core& core, internal::Bucket& home, uint64_t hash,
                   std::string_view key) {
  Chunk found = internal::kNoChunk;
  core.index.Find(home, hash, [&](Chunk chunk) {
    if (core.items.At(chunk).key() == key) found = chunk;
    return found != internal::kNoChunk;
  });
  return found;
}

}  // namespace slabcache::tools::dump
