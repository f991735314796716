#include "engine/operations/read.h"

#include "engine/operations/heap.h"
#include "engine/operations/transaction.h"
#include "engine/operations/write.h"

namespace slabcache::internal {
namespace {

// After this many, a reader takes the lock, so that writers cannot starve it.
constexpr int kLockFreeTries = 4;

// Enough cache misses in flight to keep the memory system busy.
constexpr size_t kBatch = 32;

// Fills the destination from a locked entry that has a value.
slabcache_status CopyOut(const Entry& entry, const Destination& to) {
  const Item& item = entry.item();
  const uint64_t size = item.value_size();
  if (to.item != nullptr) {
    *to.item = Describe(item, size, item.flags(), entry.session().now());
  }
  if (size > to.capacity) return SLABCACHE_BUFFER_TOO_SMALL;
  entry.CopyValue(to.buffer);
  return SLABCACHE_OK;
}

[[gnu::noinline]] slabcache_status GetLocked(Core& core, std::string_view key,
                                             const Destination& to) {
  auto read = [&](Entry& entry, Shortage&) -> Attempt {
    if (!entry.has_value()) {
      if (entry.cause_of_death())
        entry.session().Count(*entry.cause_of_death());
      CountMiss(core, Index::FindGhost(entry.home(), entry.hash()));
      return SLABCACHE_NOT_FOUND;
    }
    const slabcache_status status = CopyOut(entry, to);
    if (status == SLABCACHE_OK) {
      entry.MarkUsed();
      core.read_counters.CountHit(entry.class_id());
    }
    return status;
  };
  return Mutate(core, key, core.clock.Now(), read);
}

std::string_view KeyOf(const slabcache_lookup& lookup) {
  return {static_cast<const char*>(lookup.key), lookup.key_size};
}

void PrefetchItemForRead(const Core& core, const Probe& probe) {
  const Chunk chunk = Index::FirstCandidate(*probe.home, probe.hash);
  if (chunk == kNoChunk) {
    const RacyReads racy;
    if (const Bucket* next = core.index.Next(*probe.home)) Prefetch(next);
  } else if (core.slabs.InBounds(chunk)) {
    const size_t size = core.classes()[core.slabs.ClassOf(chunk)].chunk_size;
    // A batch of long ones would not fit the CPU's cache.
    core.items.PrefetchItem(chunk, std::min(size, 4 * kCacheLine));
  }
}

// Three passes, each of which starts the cache misses that the next one needs.
[[gnu::flatten]] void GetBatch(Core& core,
                               std::span<slabcache_lookup> lookups) {
  Probe probes[kBatch];
  for (size_t i = 0; i < lookups.size(); ++i) {
    probes[i] = core.index.Locate(core.items.Hash(KeyOf(lookups[i])));
    Prefetch(probes[i].home);
  }
  const Time now = core.clock.Now();
  for (size_t i = 0; i < lookups.size(); ++i)
    PrefetchItemForRead(core, probes[i]);
  for (size_t i = 0; i < lookups.size(); ++i) {
    slabcache_lookup& lookup = lookups[i];
    const Destination to = {static_cast<char*>(lookup.buffer), lookup.capacity,
                            &lookup.item};
    lookup.status = Get(core, KeyOf(lookup), probes[i], now, to);
  }
}

}  // namespace

[[gnu::noinline]] void ApplyQueuedHits(Core& core, ClassId id) {
  // The reader's page may have left the items' classes since it looked.
  if (!core.classes().HoldsItems(id)) return;
  Transact(core, /*now=*/0, [&](Session& session) {
    core.policy.ApplyHits(session, id);
    return Attempt(SLABCACHE_OK);
  });
}

[[gnu::noinline, gnu::flatten]] slabcache_status GetSlowly(
    Core& core, const char* key_bytes, size_t key_size, char* buffer,
    size_t capacity, slabcache_item* item) {
  const std::string_view key(key_bytes, key_size);
  const Destination to = {buffer, capacity, item};
  const uint64_t hash = core.items.Hash(key);
  Backoff backoff;
  for (int tries = 0; tries < kLockFreeTries; ++tries, backoff.Wait()) {
    const ReadResult result = ReadWithoutLock<Cases::kAll>(
        core, key, core.index.Locate(hash), core.clock.Now(), to);
    if (result == ReadResult::kNeedsLock) break;
    if (result != ReadResult::kRetry)
      return static_cast<slabcache_status>(result);
  }
  return GetLocked(core, key, to);
}

void GetMany(Core& core, std::span<slabcache_lookup> lookups) {
  for (size_t first = 0; first < lookups.size(); first += kBatch) {
    GetBatch(core,
             lookups.subspan(first, std::min(kBatch, lookups.size() - first)));
  }
}

slabcache_status GetAndTouch(Core& core, std::string_view key, int64_t ttl_ms,
                             const Destination& to) {
  auto read = [&](Entry& entry, Shortage&) -> Attempt {
    if (entry.has_value() && CopyOut(entry, to) != SLABCACHE_OK) {
      return SLABCACHE_BUFFER_TOO_SMALL;
    }
    if (entry.has_value() && to.item != nullptr) to.item->ttl_ms = ttl_ms;
    return TouchEntry(entry, ttl_ms);
  };
  return Mutate(core, key, TimeForWrite(core, ttl_ms), read);
}

slabcache_status Contains(Core& core, std::string_view key, Time now) {
  return Mutate(core, key, now, [](Entry& entry, Shortage&) -> Attempt {
    return entry.has_value() ? SLABCACHE_OK : SLABCACHE_NOT_FOUND;
  });
}

[[gnu::flatten]] slabcache_status GetAllocated(Core& core, std::string_view key,
                                               void** value,
                                               slabcache_item* item) {
  slabcache_item found = {};
  char usual[1024];
  slabcache_status status = Get(core, key, {usual, sizeof usual, &found});
  HeapBytes copy;
  if (status == SLABCACHE_OK) copy = CopyToHeap({usual, found.size});
  // It goes round again only if the value has grown meanwhile.
  while (status == SLABCACHE_BUFFER_TOO_SMALL) {
    copy = AllocateBytes(found.size + 1);
    status = Get(core, key, {copy.get(), found.size, &found});
    if (status == SLABCACHE_OK) copy[found.size] = '\0';
  }
  if (status != SLABCACHE_OK) return status;
  *value = copy.release();
  if (item != nullptr) *item = found;
  return status;
}

}  // namespace slabcache::internal
