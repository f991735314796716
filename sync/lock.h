// One-word locks for short critical sections in shared memory. A held word
// names its holder, so that a waiter can ask whether the holder has died.
// docs/architecture.md gives the lock order.
#ifndef SLABCACHE_SYNC_LOCK_H_
#define SLABCACHE_SYNC_LOCK_H_

#include <chrono>
#include <cstdint>
#include <mutex>
#include <source_location>

#include "platform/atomic.h"

namespace slabcache::internal {

// Names one open handle in one process; see sync/participant.h. It is odd.
using ParticipantId = uint32_t;

// Odd: held, and equal to the holder's ParticipantId.
// Even: free. It counts the times it was held, so it is a version as well.
using LockWord = uint32_t;

inline bool IsHeld(LockWord word) { return (word & 1) != 0; }

// Spins, then yields, then sleeps for ever longer. A holder that lost its CPU
// thus gets it back, however many threads wait.
class Backoff {
 public:
  void Wait();
  // Whether the wait has outlasted any ordinary hold of a lock.
  bool is_long() const { return round_ >= kSpins + kYields; }
  std::chrono::microseconds slept() const { return slept_; }

 private:
  // About 4 microseconds of spinning. After that the holder has probably lost
  // its CPU, and hundreds of spinning threads would only delay its return.
  static constexpr int kSpins = 3;
  static constexpr int kYields = 32;

  int round_ = 0;
  std::chrono::microseconds slept_{0};
};

// A function that takes one of these may be called only while every other
// writer is stopped, or when there is none.
class WritersStopped {
 protected:
  WritersStopped() = default;
};

// The party that takes locks.
class Locker {
 public:
  Locker(const Locker&) = delete;
  Locker& operator=(const Locker&) = delete;

  ParticipantId id() const { return id_; }
  bool abandoned() const { return abandoned_; }

  // Abandons the work in hand if `word` is held and will never be released.
  // Abandoning unwinds, and leaves every Lock held just as a dead process
  // would, so that no one sees half a change before recovery has run.
  virtual void CheckHolder(const LockWord& word, const Backoff& wait) = 0;

  // Abandons the work in hand unless `sound`. It guards each use of something
  // that was read from a file that may be damaged.
  void Require(bool sound,
               std::source_location place = std::source_location::current()) {
    if (!sound) [[unlikely]] {
      AbandonAsInconsistent(place);
      __builtin_unreachable();
    }
  }

 protected:
  explicit Locker(ParticipantId id) : id_(id) {}
  ~Locker() = default;

  [[noreturn]] virtual void AbandonAsInconsistent(
      std::source_location place) = 0;

  ParticipantId id_;
  bool abandoned_ = false;
};

class Lock {
 public:
  Lock() = default;
  Lock(Locker& locker, LockWord& word) { Acquire(locker, word); }
  Lock(Locker& locker, LockWord& word, std::try_to_lock_t) {
    if (!TryAcquire(locker, word)) locker.CheckHolder(word, Backoff());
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
    Release(*word_, version_);
    word_ = nullptr;
  }

  // The bare steps, for a holder that cannot be abandoned. Seize() fails unless
  // the word is free and still has that version.
  static bool Seize(LockWord& word, LockWord version, ParticipantId holder) {
    if (IsHeld(version) || !CompareExchange(word, version, holder)) {
      return false;
    }
    // A lock-free reader that sees any later store also sees the word held.
    ReleaseFence();
    return true;
  }
  static void Release(LockWord& word, LockWord version) {
    StoreRelease(word, version + 2);
  }

 private:
  bool TryAcquire(Locker& locker, LockWord& word) {
    version_ = Load(word);
    if (!Seize(word, version_, locker.id())) return false;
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
