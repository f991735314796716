// The reader's side of the seqlock that each home bucket's version is.
#ifndef SLABCACHE_ENGINE_INDEX_OPTIMISTIC_READ_H_
#define SLABCACHE_ENGINE_INDEX_OPTIMISTIC_READ_H_

#include <atomic>

#include "absl/base/optimization.h"
#include "engine/index/index.h"
#include "platform/atomic.h"
#include "sync/lock.h"

namespace slabcache::internal {

// Make one before looking at the bucket or its items. What was seen can be
// trusted if the probe's state is not broken, is_held() is false, and
// Validate() is true afterwards. The probe must outlive it.
class OptimisticRead {
 public:
  OptimisticRead(const Index& index, const Probe& probe)
      : index_(index),
        home_(*probe.home),
        probe_(probe),
        version_(LoadAcquire(home_.version)) {}

  // Whether a writer had the bucket locked when the read began.
  bool is_held() const { return IsHeld(version_); }

  // Whether the bucket is unchanged, and is still the home of the hash.
  bool Validate() const {
    std::atomic_thread_fence(std::memory_order_acquire);
    if (Load(home_.version) != version_) return false;
    const IndexState state = index_.state();
    return ABSL_PREDICT_TRUE(state == probe_.state) ||
           IndexState::HaveSameHome(probe_.state, state, probe_.hash);
  }

  // Locks the bucket if it is unchanged, which also shows that what was seen in
  // it is true. Requires a writer slot, and that the probe's state is current.
  bool TryLock(ParticipantId holder) const {
    return Lock::Seize(const_cast<LockWord&>(home_.version), version_, holder);
  }
  void Unlock() const {
    Lock::Release(const_cast<LockWord&>(home_.version), version_);
  }

 private:
  const Index& index_;
  const Bucket& home_;
  const Probe& probe_;  // A copy would cost a batched get instructions.
  const LockWord version_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_INDEX_OPTIMISTIC_READ_H_
