#include "engine/operations/read.h"

#include <bit>

#include "engine/operations/heap.h"
#include "engine/operations/write.h"
#include "engine/writer/transaction.h"

namespace slabcache::internal {
namespace {

// After this many, a reader takes the lock, so that writers cannot starve it.
constexpr int kLockFreeTries = 16;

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

[[gnu::flatten]] slabcache_status GetLocked(Core& core, std::string_view key,
                                            uint64_t hash,
                                            const Destination& to) {
  auto read = [&](Entry& entry, Shortage&) -> Attempt {
    if (!entry.has_value()) {
      if (entry.cause_of_death())
        entry.session().Count(*entry.cause_of_death());
      CountMiss(core, Index::FindGhost(entry.home(), hash));
      return SLABCACHE_NOT_FOUND;
    }
    const slabcache_status status = CopyOut(entry, to);
    if (status == SLABCACHE_OK) {
      entry.MarkUsed();
      core.read_counters.CountHit(entry.class_id());
    }
    return status;
  };
  return Mutate(core, key, hash, core.clock.Now(), read);
}

std::string_view KeyOf(const slabcache_lookup& lookup) {
  return {static_cast<const char*>(lookup.key), lookup.key_size};
}

void PrefetchItem(const Core& core, const Bucket& home, uint64_t hash) {
  const RacyReads racy;
  const SlotSet slots = SlotsTagged(home, Index::TagOf(hash));
  if (slots == 0) {
    if (const Bucket* next = core.index.Next(home)) __builtin_prefetch(next);
    return;
  }
  const Chunk chunk = Load(home.chunks[std::countr_zero(slots)]);
  if (!core.slabs.InBounds(chunk)) return;
  for (size_t line = 0; line < 3; ++line) {
    __builtin_prefetch(core.slabs.Address(chunk) + line * kCacheLine);
  }
  if (core.policy.evicts()) {
    __builtin_prefetch(&core.marks.Of(chunk, core.slabs.ClassOf(chunk)));
  }
}

// Three passes, each of which starts the cache misses that the next one needs.
[[gnu::flatten]] void GetBatch(Core& core,
                               std::span<slabcache_lookup> lookups) {
  uint64_t hashes[kBatch];
  const Bucket* homes[kBatch];
  const Shape shape = core.index.shape();
  for (size_t i = 0; i < lookups.size(); ++i) {
    hashes[i] = core.items.Hash(KeyOf(lookups[i]));
    homes[i] = &core.index.Home(shape, hashes[i]);
    __builtin_prefetch(homes[i]);
  }
  const Time now = core.clock.Now();
  for (size_t i = 0; i < lookups.size(); ++i) {
    PrefetchItem(core, *homes[i], hashes[i]);
  }
  for (size_t i = 0; i < lookups.size(); ++i) {
    slabcache_lookup& lookup = lookups[i];
    const Destination to = {static_cast<char*>(lookup.buffer), lookup.capacity,
                            &lookup.item};
    lookup.status =
        Get(core, KeyOf(lookup), hashes[i], to, [now] { return now; });
  }
}

}  // namespace

slabcache_status GetSlowly(Core& core, std::string_view key, uint64_t hash,
                           const Destination& to, Glance glance) {
  Backoff backoff;
  for (int tries = 1; glance == Glance::kRaced && tries < kLockFreeTries;
       ++tries) {
    backoff.Wait();
    glance = ReadWithoutLock(core, key, hash, to,
                             [&core] { return core.clock.Now(); });
  }
  return glance < Glance::kRaced ? static_cast<slabcache_status>(glance)
                                 : GetLocked(core, key, hash, to);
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

slabcache_status GetAllocated(Core& core, std::string_view key, void** value,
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
