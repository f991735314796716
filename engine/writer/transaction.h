// Runs a change to the cache, and is the one place that retries.
#ifndef SLABCACHE_ENGINE_WRITER_TRANSACTION_H_
#define SLABCACHE_ENGINE_WRITER_TRANSACTION_H_

#include <cstdint>
#include <string_view>

#include "engine/core/core.h"
#include "engine/error.h"
#include "engine/writer/entry.h"
#include "engine/writer/flush.h"
#include "engine/writer/recovery.h"
#include "engine/writer/room.h"
#include "engine/writer/session.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Calls body(Session&), which returns an Attempt. If that is empty, or the body
// meets a dead process's work, it is called again with every other writer
// stopped. Recovery and a flush that has come due are seen to first.
template <typename Body>
slabcache_status Transact(Core& core, Scope scope, Time now, Body body) {
  // Once the others are stopped, only damage can make it fail, and only damage
  // that a recovery cannot mend can do so twice.
  constexpr int kMostTries = 3;
  for (int tries = 0; tries < kMostTries; ++tries, scope = Scope::kExclusive) {
    try {
      Session session(core, scope, now);
      if (core.index.shape().broken() || core.IsFlushDue(now)) [[unlikely]] {
        if (!session.exclusive()) continue;
        if (core.index.shape().broken()) Recover(session);
        if (core.IsFlushDue(now)) FlushNow(core);
      }
      if (const Attempt result = body(session)) [[likely]] {
        return *result;
      }
    } catch (const Abandoned& abandoned) {
      if (abandoned.result) return *abandoned.result;
    }
  }
  return Fail(SLABCACHE_BAD_FILE, "the cache is damaged beyond recovery");
}

// Calls decide(Entry&, Shortage&) with the key looked up and its bucket locked,
// and again each time that it returns an Entry::Put() that lacked memory. It
// expects to write about `footprint` bytes of the item.
template <typename Decide>
slabcache_status Mutate(Core& core, std::string_view key, Time now,
                        Decide decide, size_t footprint = Item::kHeaderSize) {
  // The cache misses start before any lock is held, which keeps holds short.
  const uint64_t hash = core.items.Hash(key);
  Probe probe = core.index.Locate(hash);
  PrefetchForWrite(probe.home);
  if (const Chunk guess = Index::Guess(*probe.home, hash)) {
    core.items.PrefetchItemForWrite(guess, footprint);
  }
  return Transact(core, Scope::kShared, now, [&](Session& session) -> Attempt {
    if (session.exclusive()) [[unlikely]] {
      GatherRoom(session);
    }
    for (Shortage shortage;;) {
      // With no shard held, the bucket's page could have left the index.
      if (core.index.shape() != probe.shape) [[unlikely]] {
        probe = core.index.Locate(hash);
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

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITER_TRANSACTION_H_
