#include "sync/lock.h"

#include <algorithm>

#include "platform/thread.h"

namespace slabcache::internal {
namespace {

constexpr std::chrono::microseconds kShortestSleep(50);
constexpr std::chrono::microseconds kLongestSleep(10'000);

}  // namespace

void Backoff::Wait() {
  if (is_long()) {
    // Hundreds of threads that woke at a fixed rate would starve the holder.
    const auto time = std::clamp(slept_ / 2, kShortestSleep, kLongestSleep);
    const NoCancellation no_cancellation;
    Sleep(time);
    slept_ += time;
    return;
  }
  if (round_ < kSpins) {
    // Each look takes the cache line from the holder, so looks soon grow rare.
    for (int pauses = 8 << 2 * round_; pauses > 0; --pauses) {
      Pause();
    }
  } else {
    Yield();
  }
  ++round_;
}

LockWord Lock::AcquireContended(Locker& locker, LockWord& word) {
  for (Backoff backoff;; backoff.Wait()) {
    const LockWord version = Load(word);
    if (Seize(word, version, locker.id())) return version;
    if (backoff.is_long()) locker.CheckHolder(word, backoff);
  }
}

}  // namespace slabcache::internal
