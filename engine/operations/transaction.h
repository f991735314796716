// Runs a change to the cache, and runs it again if it lacked memory or met a
// dead writer's work.
#ifndef SLABCACHE_ENGINE_OPERATIONS_TRANSACTION_H_
#define SLABCACHE_ENGINE_OPERATIONS_TRANSACTION_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "engine/layout/core.h"
#include "engine/memory/room.h"
#include "engine/write/entry.h"
#include "engine/write/session.h"
#include "platform/inline.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Whether the participant may take locks: SLABCACHE_OK, or else an error.
[[gnu::cold]] slabcache_status VerifyParticipant(Participant& participant);

// Calls body(Session&), which returns an Attempt, with one writer slot held.
// kTryAgain if the cache first needs what only an exclusive session can do, or
// if the body met a dead process's work before it took effect.
template <typename Body>
SLABCACHE_INLINE Attempt TryShared(Core& core, Time now, Body body) {
  if (!core.participant.may_write_at_once()) [[unlikely]] {
    if (VerifyParticipant(core.participant) != SLABCACHE_OK) return kTryAgain;
  }
  try {
    Session session(core, now);
    // A closer waits for the slots after it has set the flag.
    if (core.index.state().broken() || core.IsFlushDue(now) ||
        core.participant.is_closing()) [[unlikely]] {
      return kTryAgain;
    }
    return body(session);
  } catch (const Abandoned& abandoned) {
    return abandoned.result;
  }
}

// Calls `body` with every other writer stopped, until it has a result. Recovery
// and a flush that has come due are seen to first. SLABCACHE_CLOSED means that
// nothing was done, since the view is closed or superseded.
[[gnu::cold]] slabcache_status TransactExclusively(
    Core& core, Time now, absl::FunctionRef<Attempt(ExclusiveSession&)> body);

// The same, for a job that holds other locks, and so must not read the clock.
// It reports through abseil.
absl::Status StopWritersAndRun(
    Core& core, absl::FunctionRef<absl::Status(ExclusiveSession&)> body);

// TryShared(), and if that has no result TransactExclusively().
template <typename Body>
slabcache_status Transact(Core& core, Time now, Body body) {
  if (const Attempt result = TryShared(core, now, body)) [[likely]] {
    return *result;
  }
  return TransactExclusively(core, now, body);
}

// Starts the cache misses of a write before any lock is held, which keeps the
// holds short. Call PrefetchItem() on the result as late as is convenient.
SLABCACHE_INLINE inline Probe PrefetchBucket(const Core& core,
                                             std::string_view key) {
  const Probe probe = core.index.Locate(core.items.Hash(key));
  PrefetchForWrite(probe.home);
  return probe;
}

// Asks for `footprint` bytes of the chunk that probably has the key.
inline void PrefetchItem(const Core& core, const Probe& probe,
                         size_t footprint) {
  const Chunk chunk = Index::FirstCandidate(*probe.home, probe.hash);
  if (chunk != kNoChunk) core.items.PrefetchItemForWrite(chunk, footprint);
}

// Calls decide(Entry&, Shortage&) with the key looked up and its bucket locked,
// and again each time that it returns an Entry::Put() that lacked memory.
template <typename Decide>
slabcache_status Mutate(Core& core, std::string_view key, Probe probe, Time now,
                        Decide decide) {
  return Transact(core, now, [&](Session& session) -> Attempt {
    if (session.exclusive() != nullptr) [[unlikely]] {
      GatherRoom(*session.exclusive());
    }
    for (Shortage shortage;;) {
      // With no writer slot held, the bucket's page could have left the index.
      if (core.index.state() != probe.state) [[unlikely]] {
        probe = core.index.Locate(probe.hash);
      }
      Attempt result;
      {
        Entry entry(session, probe);
        if (!entry.FindKey(key)) [[unlikely]] {
          return kTryAgain;
        }
        result = decide(entry, shortage);
      }
      if (result) [[likely]] {
        // What was found for a chain may have gone unused.
        if (shortage.fit.id != kNoClass) session.Trim(shortage.fit.id);
        return result;
      }
      const Room room = MakeRoom(session, shortage.fit);
      if (room == Room::kNeedsExclusive) return kTryAgain;
      shortage.exhausted = room == Room::kExhausted;
    }
  });
}

template <typename Decide>
slabcache_status Mutate(Core& core, std::string_view key, Time now,
                        Decide decide) {
  const Probe probe = PrefetchBucket(core, key);
  PrefetchItem(core, probe,
               Item::kHeaderSize + std::min(key.size(), kStoredLongKeySize));
  return Mutate(core, key, probe, now, decide);
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_TRANSACTION_H_
