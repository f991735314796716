#include "engine/operations/read.h"

#include "engine/layout/standing.h"
#include "engine/operations/transaction.h"
#include "engine/operations/write.h"

namespace slabcache::internal {
namespace {

// After this many, a reader takes the lock, so that writers cannot starve it.
constexpr int kLockFreeTries = 4;

// Enough cache misses in flight to keep the memory system busy.
constexpr size_t kBatch = 32;

// A get of any kind, of any item.
class Reader {
 public:
  Reader(Core& core, std::string_view key, const Reading& reading)
      : core_(core), key_(key), reading_(reading), to_(reading.to) {}

  slabcache_status Run() {
    const uint64_t hash = core_.items.Hash(key_);
    Backoff backoff;
    for (int tries = 0; tries < kLockFreeTries; ++tries, backoff.Wait()) {
      const Probe probe = core_.index.Locate(hash);
      Prefetch(probe.home);
      const ReadResult result = TryWithoutLock(probe, core_.clock.Now());
      if (result == ReadResult::kNeedsLock) break;
      if (result != ReadResult::kRetry)
        return static_cast<slabcache_status>(result);
    }
    for (;;) {
      const slabcache_status status =
          Mutate(core_, key_, core_.clock.Now(),
                 [this](Entry& entry, Shortage&) -> Attempt {
                   return ReadLocked(entry);
                 });
      // The caller's allocator must run with no lock held.
      if (status != SLABCACHE_BUFFER_TOO_SMALL || !Allocate()) return status;
    }
  }

  // Requires that the entry has a value.
  slabcache_status CopyOut(const Entry& entry) {
    Measure(entry.item(), entry.session().now());
    if (size_ > to_.capacity) return SLABCACHE_BUFFER_TOO_SMALL;
    entry.session().Require(Copy(entry.item()));
    return SLABCACHE_OK;
  }

 private:
  ReadResult TryWithoutLock(const Probe& probe, Time now) {
    if (core_.IsFlushDue(now)) return ReadResult::kNeedsLock;
    if (probe.state.broken()) return ReadResult::kRetry;
    Policy::Use use = {};
    {
      const RacyReads racy;
      const OptimisticRead read(core_.index, probe);
      if (read.is_held()) return ReadResult::kRetry;
      Item item;
      const BucketSlot slot =
          core_.index.Find(*probe.home, probe.hash, [&](Chunk chunk) {
            item = StartReading(core_, chunk, use);
            return HasKey(core_.items, item, key_);
          });
      Standing standing = Standing::kNoValue;
      if (slot) {
        standing = item.kind() == Kind::kLive ? StandingOf(core_, item, now)
                                              : UseTagsOf(core_, item, now);
      }
      if (standing == Standing::kUnknown) return ReadResult::kRetry;
      if (standing == Standing::kDead) {
        return read.Validate() ? ReadResult::kNeedsLock : ReadResult::kRetry;
      }
      if (!IsWanted(item, standing, now)) return FinishMiss(core_, probe, read);
      is_stale_ = standing == Standing::kStale;
      Measure(item, now);
      if (size_ > to_.capacity ||
          (reading_.allocate && to_.buffer == nullptr)) {
        if (!read.Validate()) return ReadResult::kRetry;
        if (!Allocate()) return ReadResult::kTooSmall;
      }
      if (!Copy(item) || !read.Validate()) return ReadResult::kRetry;
    }
    FinishHit(core_, use);
    return ReadResult::kHit;
  }

  slabcache_status ReadLocked(Entry& entry) {
    Session& session = entry.session();
    if (!entry.found() ||
        !IsWanted(entry.item(), entry.standing(), session.now())) {
      if (entry.cause_of_death()) session.Count(*entry.cause_of_death());
      CountMiss(core_, Index::FindGhost(entry.home(), entry.hash()));
      return SLABCACHE_NOT_FOUND;
    }
    is_stale_ = entry.standing() == Standing::kStale;
    const slabcache_status status = CopyOut(entry);
    if (status != SLABCACHE_OK ||
        (reading_.allocate && to_.buffer == nullptr)) {
      return SLABCACHE_BUFFER_TOO_SMALL;
    }
    entry.MarkUsed();
    core_.read_counters.CountHit(entry.class_id());
    return SLABCACHE_OK;
  }

  bool IsWanted(const Item& item, Standing standing, Time now) const {
    if (standing != Standing::kStale) return standing == Standing::kFresh;
    const Time end =
        After(Extension(item).FreshUntil(item.deadline()), reading_.stale_ms);
    return !core_.clock.HasPassed(std::min(end, item.deadline()), now);
  }

  void Measure(const Item& item, Time now) {
    const Extension extension(item);
    found_ = Describe(item, extension, now);
    if (is_stale_) found_.ttl_ms = -1;
    if (to_.item != nullptr) *to_.item = found_;
    const uint64_t skipped = std::min(reading_.offset, found_.size);
    offset_ = extension.size() + skipped;
    size_ = std::min(reading_.size, found_.size - skipped);
  }

  bool Allocate() {
    if (!reading_.allocate) return false;
    to_.buffer = (*reading_.allocate)(size_, found_);
    to_.capacity = size_;
    return to_.buffer != nullptr;
  }

  bool Copy(const Item& item) const {
    if (item.chained())
      return core_.items.CopyRange(item, offset_, size_, to_.buffer);
    CopyBytes(to_.buffer, item.value().data() + offset_, size_);
    return true;
  }

  Core& core_;
  const std::string_view key_;
  const Reading& reading_;
  Destination to_;
  bool is_stale_ = false;
  slabcache_item found_;
  // What to copy, of the stored value.
  uint64_t offset_ = 0;
  uint64_t size_ = 0;
};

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

[[gnu::noinline, gnu::flatten]] slabcache_status Read(Core& core,
                                                      std::string_view key,
                                                      const Reading& reading) {
  return Reader(core, key, reading).Run();
}

[[gnu::noinline]] slabcache_status GetSlowly(Core& core, const char* key,
                                             size_t key_size, char* buffer,
                                             size_t capacity,
                                             slabcache_item* item) {
  return Read(core, {key, key_size}, {{buffer, capacity, item}});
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
    if (entry.has_value() &&
        Reader(core, key, {to}).CopyOut(entry) != SLABCACHE_OK) {
      return SLABCACHE_BUFFER_TOO_SMALL;
    }
    if (entry.has_value() && to.item != nullptr) to.item->ttl_ms = ttl_ms;
    return TouchEntry(entry, ttl_ms);
  };
  return Mutate(core, key, TimeForWrite(core, ttl_ms), read);
}

slabcache_status Contains(Core& core, std::string_view key, Time now) {
  return Mutate(core, key, now, [](Entry& entry, Shortage&) -> Attempt {
    return entry.found() ? SLABCACHE_OK : SLABCACHE_NOT_FOUND;
  });
}

[[gnu::flatten]] slabcache_status GetAllocated(Core& core, std::string_view key,
                                               HeapBytes& value,
                                               slabcache_item& item,
                                               int64_t stale_ms) {
  auto allocate = [&value](uint64_t size, const slabcache_item&) {
    value = AllocateBytes(size + 1);
    return value.get();
  };
  const slabcache_status status = GetInto(core, key, allocate, item, stale_ms);
  if (status == SLABCACHE_OK) {
    value[item.size] = '\0';
  } else {
    value.reset();
  }
  return status;
}

}  // namespace slabcache::internal
