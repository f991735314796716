// Runs a change to the cache, and is the one place that retries.
#ifndef SLABCACHE_ENGINE_OPERATIONS_TRANSACTION_H_
#define SLABCACHE_ENGINE_OPERATIONS_TRANSACTION_H_

#include <cstdint>
#include <string_view>

#include "engine/error.h"
#include "engine/layout/core.h"
#include "engine/memory/room.h"
#include "engine/recovery/recovery.h"
#include "engine/write/entry.h"
#include "engine/write/flush.h"
#include "engine/write/session.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Calls body(Session&), which returns an Attempt. Recovery and a flush that has
// come due are seen to first, which takes an exclusive session. kTryAgain if it
// is not one, or if the body met a dead process's work before taking effect.
template <typename Body>
Attempt TryOnce(Core& core, Scope scope, Time now, Body body) {
  try {
    Session session(core, scope, now);
    if (core.index.state().broken() || core.IsFlushDue(now)) [[unlikely]] {
      if (scope != Scope::kExclusive) return kTryAgain;
      if (core.index.state().broken()) Recover(session);
      if (core.IsFlushDue(now)) FlushNow(core);
    }
    return body(session);
  } catch (const Abandoned& abandoned) {
    return abandoned.result;
  }
}

// The same, and again with every other writer stopped until it has a result.
template <typename Body>
slabcache_status Transact(Core& core, Scope scope, Time now, Body body) {
  // Once the others are stopped, only damage can make it fail, and only damage
  // that a recovery cannot mend can do so twice.
  constexpr int kMostTries = 3;
  for (int tries = 0; tries < kMostTries; ++tries, scope = Scope::kExclusive) {
    if (const Attempt result = TryOnce(core, scope, now, body)) [[likely]] {
      return *result;
    }
  }
  return Fail(SLABCACHE_BAD_FILE, "the cache is damaged beyond recovery");
}

// Starts the cache misses of a write before any lock is held, which keeps the
// holds short. Call PrefetchItem() on the result as late as is convenient.
inline Probe PrefetchBucket(const Core& core, std::string_view key) {
  const Probe probe = core.index.Locate(core.items.Hash(key));
  PrefetchForWrite(probe.home);
  return probe;
}

// Returns the chunk that probably has the key, having asked for `footprint`
// bytes of it; or kNoChunk.
inline Chunk PrefetchItem(const Core& core, const Probe& probe,
                          size_t footprint) {
  const Chunk chunk = Index::FirstCandidate(*probe.home, probe.hash);
  if (chunk != kNoChunk) core.items.PrefetchItemForWrite(chunk, footprint);
  return chunk;
}

// Calls decide(Entry&, Shortage&) with the key looked up and its bucket locked,
// and again each time that it returns an Entry::Put() that lacked memory.
template <typename Decide>
slabcache_status Mutate(Core& core, std::string_view key, Probe probe, Time now,
                        Decide decide) {
  return Transact(core, Scope::kShared, now, [&](Session& session) -> Attempt {
    if (session.exclusive()) [[unlikely]] {
      GatherRoom(session);
    }
    for (Shortage shortage;;) {
      // With no writer slot held, the bucket's page could have left the index.
      if (core.index.state() != probe.state) [[unlikely]] {
        probe = core.index.Locate(probe.hash);
      }
      Attempt result;
      {
        Entry entry(session, probe);
        entry.FindKey(key);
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
  PrefetchItem(core, probe, Item::kHeaderSize + key.size());
  return Mutate(core, key, probe, now, decide);
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_TRANSACTION_H_
