// One-word locks for short critical sections in shared memory. A held word
// names its holder, so that a waiter can ask whether the holder has died.
// docs/architecture.md gives the lock order.
#ifndef SLABCACHE_SYNC_LOCK_H_
#define SLABCACHE_SYNC_LOCK_H_

#include <cstdint>
#include <mutex>

#include "platform/atomic.h"

namespace slabcache::internal {

// Even: free, and counts the times it was held, so it is a version as well.
// Odd: held, and equal to the holder's tag.
using LockWord = uint32_t;

inline bool IsHeld(LockWord word) { return (word & 1) != 0; }

// Waits ever more politely: it spins, then yields, then sleeps. A holder that
// lost its CPU thus gets it back, however many threads wait.
class Backoff {
 public:
  void Wait();
  bool spinning() const { return round_ < kSpins; }

 private:
  static constexpr int kSpins = 5;
  static constexpr int kYields = 32;
  int round_ = 0;
};

// The party that takes locks.
class Locker {
 public:
  Locker(const Locker&) = delete;
  Locker& operator=(const Locker&) = delete;

  LockWord tag() const { return tag_; }
  bool abandoned() const { return abandoned_; }

  // Abandons the work in hand if `word` is held and will never be released.
  virtual void CheckHolder(const LockWord& word) = 0;

  // Unwinds, leaving every lock held just as a dead process would, so that no
  // one sees half a change before recovery has run.
  [[noreturn]] virtual void Abandon() = 0;

  // Guards the use of something read from a file that may be damaged.
  void Require(bool sound) {
    if (!sound) [[unlikely]] {
      Abandon();
      __builtin_unreachable();
    }
  }

 protected:
  Locker() = default;
  ~Locker() = default;

  LockWord tag_ = 1;
  bool abandoned_ = false;
};

class Lock {
 public:
  Lock() = default;
  Lock(Locker& locker, LockWord& word) { Acquire(locker, word); }
  Lock(Locker& locker, LockWord& word, std::try_to_lock_t) {
    if (!TryAcquire(locker, word)) locker.CheckHolder(word);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    if (held() && !locker_->abandoned()) Release();
  }

  bool held() const { return word_ != nullptr; }

  void Acquire(Locker& locker, LockWord& word) {
    if (TryAcquire(locker, word)) [[likely]] {
      return;
    }
    version_ = AcquireContended(locker, word);
    locker_ = &locker;
    word_ = &word;
  }

  void Release() {
    StoreRelease(*word_, version_ + 2);
    word_ = nullptr;
  }

 private:
  static bool Seize(const Locker& locker, LockWord& word, LockWord version) {
    if (IsHeld(version) || !CompareExchange(word, version, locker.tag())) {
      return false;
    }
    // A lock-free reader that sees any later store also sees the word held.
    ReleaseFence();
    return true;
  }

  bool TryAcquire(Locker& locker, LockWord& word) {
    version_ = Load(word);
    if (!Seize(locker, word, version_)) return false;
    locker_ = &locker;
    word_ = &word;
    return true;
  }

  // Returns the version that it replaced.
  static LockWord AcquireContended(Locker& locker, LockWord& word);

  Locker* locker_ = nullptr;
  LockWord* word_ = nullptr;
  LockWord version_ = 0;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_SYNC_LOCK_H_
