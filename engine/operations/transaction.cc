#include "engine/operations/transaction.h"

#include "engine/error.h"
#include "engine/recovery/recovery.h"

namespace slabcache::internal {

slabcache_status VerifyParticipant(Participant& participant) {
  const absl::Status status =
      participant.is_fragile() ? participant.Verify() : absl::OkStatus();
  return participant.is_closing() ? SLABCACHE_CLOSED : ToStatus(status);
}

slabcache_status TransactExclusively(
    Core& core, Time now, absl::FunctionRef<Attempt(ExclusiveSession&)> body) {
  // With the others stopped, a try fails only on damage. The next try recovers
  // first, and a recovery may itself have to start again once.
  constexpr int kMostTries = 3;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (core.IsSuperseded()) return SLABCACHE_CLOSED;
    const slabcache_status verified = VerifyParticipant(core.participant);
    if (verified != SLABCACHE_OK) return verified;
    Attempt result;
    try {
      ExclusiveSession session(core, now);
      if (!core.IsCurrent()) return SLABCACHE_CLOSED;
      RecoverAndFlushIfDue(session);
      result = body(session);
    } catch (const Abandoned& abandoned) {
      result = abandoned.result;
    }
    if (result) return *result;
  }
  return Fail(SLABCACHE_BAD_FILE, "the cache is damaged beyond recovery");
}

absl::Status StopWritersAndRun(
    Core& core, absl::FunctionRef<absl::Status(ExclusiveSession&)> body) {
  absl::Status result;
  auto run = [&](ExclusiveSession& session) {
    result = body(session);
    return Attempt(SLABCACHE_OK);
  };
  const slabcache_status status =
      TransactExclusively(core, core.clock.Latest(), run);
  return status == SLABCACHE_OK ? result : FromStatus(status);
}

}  // namespace slabcache::internal
