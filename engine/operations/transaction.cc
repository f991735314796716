#include "engine/operations/transaction.h"

#include "engine/error.h"
#include "engine/recovery/recovery.h"

namespace slabcache::internal {

slabcache_status VerifyParticipant(Participant& participant) {
  if (participant.is_closing()) return SLABCACHE_CLOSED;
  return participant.is_fragile() ? ToStatus(participant.Verify())
                                  : SLABCACHE_OK;
}

slabcache_status TransactExclusively(
    Core& core, Time now, absl::FunctionRef<Attempt(ExclusiveSession&)> body) {
  // Once the others are stopped, only damage can make it fail, and only damage
  // that a recovery cannot mend can do so twice.
  constexpr int kMostTries = 3;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const slabcache_status verified = VerifyParticipant(core.participant);
    if (verified != SLABCACHE_OK) return verified;
    Attempt result;
    try {
      ExclusiveSession session(core, now);
      if (core.participant.is_closing()) return SLABCACHE_CLOSED;
      CatchUp(session);
      result = body(session);
    } catch (const Abandoned& abandoned) {
      result = abandoned.result;
    }
    if (result) return *result;
  }
  return Fail(SLABCACHE_BAD_FILE, "the cache is damaged beyond recovery");
}

}  // namespace slabcache::internal
