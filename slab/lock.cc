#include "slab/lock.h"

#include <chrono>
#include <thread>

namespace slabcache::internal {

void Backoff::Wait() {
  if (round_ >= kSpins + kYields) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    return;
  }
  if (round_++ >= kSpins) {
    std::this_thread::yield();
    return;
  }
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

LockWord Lock::AcquireContended(Locker& locker, LockWord& word) {
  for (Backoff backoff;; backoff.Wait()) {
    const LockWord version = Load(word);
    if (Seize(locker, word, version)) return version;
    if (!backoff.spinning()) locker.CheckHolder(word);
  }
}

}  // namespace slabcache::internal
