#include "sync/lock.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace slabcache::internal {

namespace {

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace

void Backoff::Wait() {
  if (round_ < kSpins) {
    // Each look takes the cache line from the holder, so looks soon grow rare.
    for (int pauses = 8 << 2 * std::min(round_, 3); pauses > 0; --pauses)
      Pause();
  } else if (round_ < kSpins + kYields) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    return;
  }
  ++round_;
}

LockWord Lock::AcquireContended(Locker& locker, LockWord& word) {
  for (Backoff backoff;; backoff.Wait()) {
    const LockWord version = Load(word);
    if (Seize(locker, word, version)) return version;
    if (!backoff.spinning()) locker.CheckHolder(word);
  }
}

}  // namespace slabcache::internal
