#include "engine/slots/recovery_log.h"

#include <algorithm>
#include <string_view>

#include "platform/clock.h"
#include "sync/racy.h"

namespace slabcache::internal {

void RecoveryLog::Request(RecoveryReason reason, std::source_location place) {
  Recovery& pending = state_->pending;
  if (!index_.state().broken() &&
      CompareExchange(pending.reason, RecoveryReason::kNone, reason) &&
      place.line() != 0) {
    std::string_view file = place.file_name();
    file.remove_prefix(file.rfind('/') + 1);
    pending.file = {};
    file.copy(pending.file.data(), pending.file.size() - 1);
    pending.line = place.line();
  }
  index_.SetBroken(true);
}

void RecoveryLog::Record(const WritersStopped&, RecoveryReason reason) {
  const Recovery& pending = state_->pending;
  Recovery recovery = {.reason = reason, .unix_ms = UnixMilliseconds()};
  if (recovery.reason == RecoveryReason::kInconsistent) {
    recovery.line = pending.line;
    recovery.file = pending.file;
  }
  state_->latest[state_->recorded % kKept] = recovery;
  StoreRelease(state_->recorded, state_->recorded + 1);
}

std::vector<Recovery> RecoveryLog::Latest() const {
  const RacyReads racy;
  const uint64_t end = LoadAcquire(state_->recorded);
  std::vector<Recovery> latest;
  for (uint64_t i = end - std::min<uint64_t>(end, kKept); i < end; ++i) {
    latest.push_back(state_->latest[i % kKept]);
    latest.back().file.back() = '\0';
  }
  return latest;
}

}  // namespace slabcache::internal
