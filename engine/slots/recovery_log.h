// Why the cache needs to be recovered, and why it was the last few times.
#ifndef SLABCACHE_ENGINE_SLOTS_RECOVERY_LOG_H_
#define SLABCACHE_ENGINE_SLOTS_RECOVERY_LOG_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <vector>

#include "engine/index/index.h"
#include "engine/recovery_reason.h"
#include "sync/lock.h"

namespace slabcache::internal {

struct Recovery {
  RecoveryReason reason;
  // For kInconsistent, the place of the check. The name ends with a NUL.
  uint32_t line;
  std::array<char, 48> file;
  int64_t unix_ms;
};

class RecoveryLog {
 public:
  static constexpr size_t kKept = 8;

  struct State {
    Recovery pending;
    uint64_t recorded;
    std::array<Recovery, kKept> latest;
  };

  RecoveryLog(State* state, Index& index) : state_(state), index_(index) {}

  // Marks the index broken, so that the next call recovers the cache. Only the
  // first reason counts. A caller that gives a `place` must hold a writer slot.
  void Request(RecoveryReason reason, std::source_location place = {});
  RecoveryReason pending() const { return Load(state_->pending.reason); }
  void Record(const WritersStopped&, RecoveryReason reason);
  void DropPending(const WritersStopped&) {
    Store(state_->pending.reason, RecoveryReason::kNone);
  }

  // The oldest first. Safe beside writers, and on a damaged file.
  std::vector<Recovery> Latest() const;

 private:
  State* state_;
  Index& index_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_SLOTS_RECOVERY_LOG_H_
