#include "engine/operations/read.h"

#include <functional>

#include "engine/layout/item_state.h"
#include "engine/operations/in_place.h"
#include "engine/operations/lifetime.h"
#include "engine/operations/put.h"
#include "engine/operations/transaction.h"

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
    Backoff backoff;
    for (int tries = 0; tries < kLockFreeTries; ++tries, backoff.Wait()) {
      const Probe probe = StartLookup(core_, key_);
      const ReadResult result = TryWithoutLock(probe, core_.clock.Now());
      if (result == ReadResult::kNeedsLock) break;
      if (IsFinal(result)) return static_cast<slabcache_status>(result);
    }
    return RunLocked(PrefetchBucket(core_, key_), /*ttl_ms=*/0,
                     [this](Entry& entry) { return ReadLocked(entry); });
  }

  slabcache_status RunAndTouch(int64_t ttl_ms) {
    const Probe probe = PrefetchBucket(core_, key_);
    const Time now = TimeForWrite(core_, ttl_ms);
    auto touch = [&](PlainEntry& entry) -> Attempt {
      if (entry.found()) {
        Measure(entry.item(), now);
        if (!has_room()) {
          if (!reading_.allocate || !entry.Validate()) return kTryAgain;
          if (!Allocate()) return SLABCACHE_BUFFER_TOO_SMALL;
        }
        Copy(entry.item());
        if (to_.item != nullptr) to_.item->ttl_ms = ttl_ms;
      }
      const Attempt result = TouchEntry(entry, ttl_ms, now);
      if (result) CountGetAndTouch(entry, *result, probe.hash, ttl_ms);
      return result;
    };
    if (const Attempt result =
            TryInPlace(core_, key_, probe, now, /*value_size=*/0, touch)) {
      return *result;
    }
    return RunLocked(probe, ttl_ms, [&](Entry& entry) {
      if (entry.has_value()) {
        if (!CopyOut(entry)) return SLABCACHE_BUFFER_TOO_SMALL;
        if (to_.item != nullptr) to_.item->ttl_ms = ttl_ms;
      }
      const slabcache_status status = TouchEntry(entry, ttl_ms);
      CountGetAndTouch(entry.session(), status, probe.hash, ttl_ms);
      return status;
    });
  }

 private:
  template <typename Body>
  slabcache_status RunLocked(const Probe& probe, int64_t ttl_ms, Body body) {
    for (;;) {
      const slabcache_status status = Mutate(
          core_, key_, probe, TimeForWrite(core_, ttl_ms),
          [&](Entry& entry, Shortage&) -> Attempt { return body(entry); });
      // The caller's allocator must run with no lock held.
      if (status != SLABCACHE_BUFFER_TOO_SMALL || !Allocate()) return status;
    }
  }

  // False if there is no room for the value.
  bool CopyOut(const Entry& entry) {
    Measure(entry.item(), entry.session().now());
    if (!has_room()) return false;
    entry.session().Require(Copy(entry.item()));
    return true;
  }

  // An allocator is called even for an empty value.
  bool has_room() const {
    return size_ <= to_.capacity &&
           (!reading_.allocate || to_.buffer != nullptr);
  }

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
            use = StartReading(core_, chunk);
            item = core_.items.At(chunk);
            return HasKey(core_.items, item, key_);
          });
      ItemState state = ItemState::kNoValue;
      bool has_recorded_tags = true;
      auto record = [&](Chunk chunk, ClassId id) {
        has_recorded_tags &=
            core_.policy.TryHit(core_.policy.PrepareHit(chunk, id));
      };
      if (slot) {
        state = item.kind() == Kind::kPlain
                    ? StateOf(core_, item, now)
                    : UseTagsOf(core_, item, now, record);
      }
      if (!has_recorded_tags) return ReadResult::kNeedsLock;
      if (state == ItemState::kUnknown) return ReadResult::kRetry;
      if (state == ItemState::kDead) {
        return read.Validate() ? ReadResult::kNeedsLock : ReadResult::kRetry;
      }
      if (!IsWanted(item, state, now))
        return FinishMiss(core_, key_, probe, read);
      is_stale_ = state == ItemState::kStale;
      Measure(item, now);
      if (!has_room()) {
        if (!read.Validate()) return ReadResult::kRetry;
        if (!Allocate()) return ReadResult::kTooSmall;
      }
      if (!Copy(item) || !read.Validate()) return ReadResult::kRetry;
    }
    RecordUse(core_, use);
    CountHit(probe.hash, use.id);
    return ReadResult::kHit;
  }

  slabcache_status ReadLocked(Entry& entry) {
    Session& session = entry.session();
    if (!entry.found() ||
        !IsWanted(entry.item(), entry.state(), session.now())) {
      if (entry.cause_of_death()) session.Count(*entry.cause_of_death());
      CountMiss(core_, key_, entry.hash(),
                Index::FindGhost(entry.home(), entry.hash()));
      return SLABCACHE_NOT_FOUND;
    }
    is_stale_ = entry.state() == ItemState::kStale;
    if (!CopyOut(entry)) return SLABCACHE_BUFFER_TOO_SMALL;
    entry.MarkUsed();
    CountHit(entry.hash(), entry.class_id());
    return SLABCACHE_OK;
  }

  // As in memcached, the statistics count this as a touch and not as a get.
  // Listeners see a hit or a miss.
  template <typename Writer>
  void CountGetAndTouch(Writer& writer, slabcache_status status, uint64_t hash,
                        int64_t ttl_ms) {
    if (status == SLABCACHE_OK) {
      writer.Count(Counter::kGetAndTouchHit);
      core_.tap.Report(Tap::kReads, SLABCACHE_EVENT_HIT, hash, key_,
                       found_.size, std::max<int64_t>(ttl_ms, -1));
    } else {
      writer.Count(Counter::kGetAndTouchMiss);
      core_.tap.Report(Tap::kReads, SLABCACHE_EVENT_MISS, hash, key_);
    }
  }
  void CountHit(uint64_t hash, ClassId id) {
    core_.CountHit(id);
    core_.tap.Report(Tap::kReads, SLABCACHE_EVENT_HIT, hash, key_, found_.size,
                     found_.ttl_ms);
  }

  bool IsWanted(const Item& item, ItemState state, Time now) const {
    if (state != ItemState::kStale) return state == ItemState::kFresh;
    return IsWithinStalePeriod(core_, item, reading_.stale_ms, now);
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
template <typename GetOne>
[[gnu::flatten]] void GetBatch(Core& core, std::span<slabcache_lookup> lookups,
                               GetOne get) {
  Probe probes[kBatch];
  for (size_t i = 0; i < lookups.size(); ++i)
    probes[i] = StartLookup(core, KeyOf(lookups[i]));
  const Time now = core.clock.Now();
  for (size_t i = 0; i < lookups.size(); ++i)
    PrefetchItemForRead(core, probes[i]);
  for (size_t i = 0; i < lookups.size(); ++i)
    lookups[i].status = get(lookups[i], probes[i], now);
}

}  // namespace

// A hit gets no size if a writer has just taken its item.
[[gnu::noinline]] void PublishRead(Core& core, uint32_t listeners,
                                   slabcache_event_kind kind,
                                   std::string_view key, uint64_t hash) {
  slabcache_item found = {};
  if (kind == SLABCACHE_EVENT_HIT) {
    const RacyReads racy;
    core.index.Find(*core.index.Locate(hash).home, hash, [&](Chunk chunk) {
      const Item item = core.items.At(chunk);
      if (item.kind() != Kind::kPlain || !item.HasKey(key)) return false;
      found = Describe(item, item.value_size(), item.deadline(),
                       core.clock.Latest());
      return true;
    });
  }
  core.tap.Publish(listeners, kind, key, found.size, found.ttl_ms);
}

[[gnu::noinline]] void RecordUseAsWriter(Core& core, Chunk chunk, ClassId id) {
  if (core.thread_rows.own() == ThreadRows::kNone) core.thread_rows.AskForRow();
  Transact(core, /*now=*/0, [&](Session& session) {
    core.policy.Hit(session, chunk, id);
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

void GetMany(Core& core, std::span<slabcache_lookup> lookups,
             slabcache_allocator allocator) {
  auto copy = [&](slabcache_lookup& lookup, const Probe& probe, Time now) {
    return Get(
        core, KeyOf(lookup), probe, now,
        {static_cast<char*>(lookup.buffer), lookup.capacity, &lookup.item});
  };
  auto allocate = [&](slabcache_lookup& lookup, const Probe& probe, Time now) {
    return GetInto(core, KeyOf(lookup), probe, now,
                   CallersAllocator{allocator, lookup.buffer}, lookup.item);
  };
  for (size_t first = 0; first < lookups.size(); first += kBatch) {
    const auto batch =
        lookups.subspan(first, std::min(kBatch, lookups.size() - first));
    allocator == nullptr ? GetBatch(core, batch, copy)
                         : GetBatch(core, batch, allocate);
  }
}

[[gnu::flatten]] slabcache_status GetAndTouch(Core& core, std::string_view key,
                                              int64_t ttl_ms,
                                              const Reading& reading) {
  return Reader(core, key, reading).RunAndTouch(ttl_ms);
}

[[gnu::flatten]] slabcache_status GetBuffered(Core& core, std::string_view key,
                                              ValueBuffer& value,
                                              slabcache_item& item,
                                              int64_t stale_ms) {
  const slabcache_status status =
      GetInto(core, key, std::ref(value), item, stale_ms);
  if (status != SLABCACHE_OK) value.Clear();
  return status;
}

}  // namespace slabcache::internal
