#include "engine/operations/write.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "absl/container/fixed_array.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/error.h"
#include "engine/operations/transaction.h"
#include "engine/recovery/recovery.h"

namespace slabcache::internal {
namespace {

// Requires ttl_ms >= 0.
Time DeadlineFor(int64_t ttl_ms, Time now) {
  return ttl_ms == 0 ? kNever : After(now, ttl_ms);
}

// A period that made the deadline saturate would leave a touch no effect.
Time WithStalePeriod(Time fresh_until, uint64_t stale_ms) {
  return fresh_until == kNever
             ? kNever
             : After(fresh_until, std::min(stale_ms, kNever / 4));
}

[[gnu::noinline]] slabcache_status ExplainError(const Core& core,
                                                slabcache_status status,
                                                uint64_t size) {
  if (status == SLABCACHE_NO_MEMORY) {
    return Fail(status, "the cache is full, and -M forbids eviction");
  }
  return Fail(status,
              absl::StrCat("a value of ", size, " bytes is larger than the ",
                           core.max_value_size(), " that -I allows"));
}

// Gives a write's error its message, now that no lock is held.
slabcache_status Explain(const Core& core, slabcache_status status,
                         uint64_t size) {
  if (status == SLABCACHE_TOO_LARGE || status == SLABCACHE_NO_MEMORY)
      [[unlikely]] {
    return ExplainError(core, status, size);
  }
  return status;
}

// SLABCACHE_OK if the request's condition holds.
slabcache_status Test(const Entry& entry, const StoreRequest& request) {
  auto stored_if = [](bool holds) {
    return holds ? SLABCACHE_OK : SLABCACHE_NOT_STORED;
  };
  switch (request.condition) {
    case Condition::kAlways:
      return SLABCACHE_OK;
    case Condition::kAbsent:
      return stored_if(!entry.has_value());
    case Condition::kPresent:
      return stored_if(entry.has_value());
    case Condition::kLeaseHeld:
      return stored_if(entry.has_lease(request.token));
    case Condition::kSameCas:
      break;
  }
  if (!entry.has_value()) return SLABCACHE_NOT_FOUND;
  return entry.item().cas() == request.token ? SLABCACHE_OK : SLABCACHE_EXISTS;
}

void CountCas(const Entry& entry, slabcache_status status) {
  Session& session = entry.session();
  if (status == SLABCACHE_NOT_FOUND) {
    session.Count(Event::kCasMiss);
  } else if (status == SLABCACHE_EXISTS) {
    session.Count(entry.class_id(), ClassEvent::kCasMismatch);
  } else if (status == SLABCACHE_OK) {
    session.Count(entry.class_id(), ClassEvent::kCasHit);
  }
}

// A set or a load that fails must not leave something stale to be served, or a
// lease to be waited on. Only -M, which promises to lose nothing, keeps a
// value.
slabcache_status Refuse(Entry& entry, const StoreRequest& request,
                        slabcache_status status) {
  if (request.condition == Condition::kLeaseHeld &&
      entry.has_lease(request.token)) {
    entry.FailLoad();
  }
  const bool is_stale =
      request.condition == Condition::kAlways && entry.found() &&
      (entry.session().core().policy.evicts() || !entry.has_value());
  return is_stale ? entry.Erase(status) : status;
}

// For want of room for the records of the request's tags.
slabcache_status RefuseTags(Entry& entry, const StoreRequest& request) {
  const slabcache_status allowed = Test(entry, request);
  return allowed == SLABCACHE_OK ? Refuse(entry, request, SLABCACHE_NO_MEMORY)
                                 : allowed;
}

// Stores a draft with a key of any length, and what an extension can add.
[[gnu::noinline]] Attempt PutExtended(Entry& entry, Shortage& shortage,
                                      const Draft& draft,
                                      std::string_view tag_bytes,
                                      uint64_t stale_ms) {
  return entry.Put(
      ExtendedDraft(entry.session().core().items, draft, tag_bytes, stale_ms)
          .draft(),
      shortage);
}

// Stores the draft with the entry's deadline, stale period and tags.
Attempt PutInherited(Entry& entry, Shortage& shortage, Draft draft) {
  const Item& item = entry.item();
  draft.deadline = item.deadline();
  if (item.kind() == Kind::kLive) [[likely]] {
    return entry.Put(draft, shortage);
  }
  const Extension extension(item);
  return PutExtended(entry, shortage, draft, extension.tag_bytes(),
                     extension.stale_ms());
}

// A load's result gets the tags and the stale period that its lease has.
[[gnu::noinline]] Attempt PutLoaded(Entry& entry, Shortage& shortage,
                                    Draft draft) {
  const Extension lease(entry.item());
  const Time fresh_until = draft.deadline;
  draft.deadline =
      WithStalePeriod(fresh_until, lease.load_state().next_stale_ms);
  return PutExtended(entry, shortage, draft, lease.tag_bytes(),
                     draft.deadline - fresh_until);
}

Attempt PutRequested(Entry& entry, Shortage& shortage,
                     const StoreRequest& request, bool keeps_ttl) {
  Draft draft = {request.key, request.value, request.flags,    kNever,
                 Kind::kLive, request.more,  request.more_size};
  if (keeps_ttl && request.tags == nullptr)
    return PutInherited(entry, shortage, draft);
  draft.deadline = keeps_ttl
                       ? entry.item().deadline()
                       : DeadlineFor(request.ttl_ms, entry.session().now());
  if (request.condition == Condition::kLeaseHeld)
    return PutLoaded(entry, shortage, draft);
  if (request.tags == nullptr && request.key.size() <= kLongestShortKey)
      [[likely]] {
    return entry.Put(draft, shortage);
  }
  return PutExtended(entry, shortage, draft,
                     request.tags != nullptr ? request.tags->bytes() : "",
                     keeps_ttl ? Extension(entry.item()).stale_ms() : 0);
}

Attempt TryStore(Entry& entry, Shortage& shortage,
                 const StoreRequest& request) {
  const slabcache_status allowed = Test(entry, request);
  if (allowed != SLABCACHE_OK) {
    // As in memcached, a refused add counts as a use.
    if (request.condition == Condition::kAbsent) entry.MarkUsed();
    return allowed;
  }
  const bool keeps_ttl = request.condition == Condition::kSameCas &&
                         request.ttl_ms == SLABCACHE_KEEP_TTL;
  if (request.ttl_ms < 0 && !keeps_ttl) [[unlikely]] {
    return entry.found() ? entry.Erase(SLABCACHE_OK) : SLABCACHE_OK;
  }
  const Attempt result = PutRequested(entry, shortage, request, keeps_ttl);
  if (result == SLABCACHE_NO_MEMORY) [[unlikely]] {
    return Refuse(entry, request, *result);
  }
  return result;
}

// The size of the user's value.
uint64_t SizeOf(const Entry& entry) {
  const Item& item = entry.item();
  entry.session().Require(item.value_size() <=
                          entry.session().core().settings.size());
  return item.value_size() -
         (item.kind() == Kind::kLive ? 0 : Extension(item).size());
}

absl::FixedArray<char, 1024> ValueOf(const Entry& entry) {
  absl::FixedArray<char, 1024> bytes(SizeOf(entry));
  const Item& item = entry.item();
  Session& session = entry.session();
  session.Require(session.core().items.CopyRange(
      item, item.value_size() - bytes.size(), bytes.size(), bytes.data()));
  return bytes;
}

Attempt RefuseTooLarge(Session& session) {
  session.Count(Event::kTooLarge);
  return SLABCACHE_TOO_LARGE;
}

Attempt Join(Entry& entry, Shortage& shortage, std::string_view key,
             std::string_view more, End end) {
  auto put = [&](std::string_view first, std::string_view second) {
    return PutInherited(entry, shortage,
                        {key,
                         first,
                         entry.item().flags(),
                         kNever,
                         Kind::kLive,
                         {&second, 1},
                         second.size()});
  };
  if (end == End::kBack) {
    if (const std::optional<Attempt> result = entry.Append(more, shortage))
      return *result;
    // The old value stays where it is until the new one is whole, unless there
    // is no room for both.
    if (!entry.item().chained() && !shortage.exhausted) {
      const std::string_view stored = entry.item().value();
      return put(stored.substr(stored.size() - SizeOf(entry)), more);
    }
  }
  const auto copy = ValueOf(entry);
  const std::string_view old(copy.data(), copy.size());
  return end == End::kBack ? put(old, more) : put(more, old);
}

// Accepts what memcached does: blanks, a sign, digits, then a blank or the end.
std::optional<uint64_t> ParseCounter(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  const bool negative = absl::ConsumePrefix(&text, "-");
  if (!negative) absl::ConsumePrefix(&text, "+");
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const bool valid = error == std::errc() && !(negative && number != 0) &&
                     (end == text.end() || absl::ascii_isspace(*end));
  return valid ? std::optional(number) : std::nullopt;
}

// With `may_retry`, SLABCACHE_BUSY if the request's tags must be taken again.
slabcache_status StoreAt(Core& core, const StoreRequest& request,
                         const Probe& probe, Time now, bool may_retry = false) {
  auto store = [&](Entry& entry, Shortage& shortage) -> Attempt {
    // The limit cannot change while a writer slot is held.
    if (request.size() > core.max_value_size()) [[unlikely]] {
      entry.session().Count(Event::kTooLarge);
      return Refuse(entry, request, SLABCACHE_TOO_LARGE);
    }
    if (request.tags != nullptr && request.tags->MayHaveEnded(entry)) {
      if (may_retry) return SLABCACHE_BUSY;
      // The records and the item do not fit together.
      if (request.tags->MayHaveBeenCollected(core))
        return RefuseTags(entry, request);
    }
    const Attempt result = TryStore(entry, shortage, request);
    if (!result) return result;
    entry.session().Count(Event::kSetCommand);
    if (request.condition == Condition::kSameCas) CountCas(entry, *result);
    return result;
  };
  return Explain(core, Mutate(core, request.key, probe, now, store),
                 request.size());
}

[[gnu::noinline, gnu::flatten]] slabcache_status SetAt(
    Core& core, std::string_view key, std::string_view value, uint32_t flags,
    int64_t ttl_ms, Probe probe, Time now) {
  return StoreAt(core, {key, value, flags, ttl_ms}, probe, now);
}

// A set that overwrites its key in place needs none of Mutate()'s retries, and
// without them it is short enough to overlap its cache misses with the next
// call's, as a get does. `guess` is from PrefetchItem().
slabcache_status SetFetched(Core& core, const StoreRequest& request,
                            const Probe& probe, Time now, Chunk guess) {
  const std::string_view key = request.key;
  if (guess != kNoChunk && request.ttl_ms >= 0 &&
      request.size() <= core.max_value_size()) [[likely]] {
    const Draft draft = {key, request.value, request.flags,
                         DeadlineFor(request.ttl_ms, now)};
    const Fit fit = core.items.FitFor(draft);
    auto overwrite = [&](Session& session) -> Attempt {
      if (core.index.state() != probe.state) return kTryAgain;
      Entry entry(session, probe);
      if (!entry.FindChunk(guess) || entry.item().kind() != Kind::kLive ||
          !entry.item().HasKey(key) || entry.IsReclaimable() ||
          !entry.PutInPlace(draft, fit)) [[unlikely]] {
        return kTryAgain;
      }
      session.Count(Event::kSetCommand);
      return SLABCACHE_OK;
    };
    if (const Attempt result = TryShared(core, now, overwrite)) [[likely]] {
      return *result;
    }
  }
  return SetAt(core, key, request.value, request.flags, request.ttl_ms, probe,
               now);
}

}  // namespace

[[gnu::flatten]] slabcache_status StoreValue(Core& core,
                                             const StoreRequest& request) {
  const Probe probe = PrefetchBucket(core, request.key);
  const Time now = TimeForWrite(core, request.ttl_ms);
  // A refused add only reads.
  const bool overwrites = request.condition != Condition::kAbsent;
  PrefetchItem(core, probe,
               Item::Footprint({request.key, overwrites ? request.value : ""}));
  return StoreAt(core, request, probe, now);
}

slabcache_status StoreTagged(Core& core, StoreRequest request, TagNames names) {
  // After that it is stored as if the invalidation had come just after it.
  constexpr int kMostRetries = 3;
  Tags tags;
  request.tags = &tags;
  for (int retries = 0;; ++retries) {
    slabcache_status status = tags.Take(core, names);
    if (status == SLABCACHE_NO_MEMORY) {
      status = Mutate(core, request.key, core.clock.Now(),
                      [&](Entry& entry, Shortage&) -> Attempt {
                        return RefuseTags(entry, request);
                      });
    }
    if (status != SLABCACHE_OK) return Explain(core, status, 0);
    status =
        StoreAt(core, request, PrefetchBucket(core, request.key),
                TimeForWrite(core, request.ttl_ms), retries < kMostRetries);
    if (status != SLABCACHE_BUSY) return status;
  }
}

[[gnu::hot, gnu::flatten]] slabcache_status Set(Core& core,
                                                std::string_view key,
                                                std::string_view value,
                                                uint32_t flags,
                                                int64_t ttl_ms) {
  const Probe probe = PrefetchBucket(core, key);
  const Time now = TimeForWrite(core, ttl_ms);
  const Chunk guess =
      PrefetchItem(core, probe, Item::Footprint({key, value, flags}));
  return SetFetched(core, {key, value, flags, ttl_ms}, probe, now, guess);
}

// Three passes, each of which starts the cache misses that the next one needs.
[[gnu::flatten]] slabcache_status SetMany(
    Core& core, std::span<slabcache_assignment> assignments, size_t& done) {
  constexpr size_t kBatch = 16;
  auto request_of = [](const slabcache_assignment& assignment) {
    return StoreRequest{
        {static_cast<const char*>(assignment.key), assignment.key_size},
        {static_cast<const char*>(assignment.value), assignment.size},
        assignment.flags,
        assignment.ttl_ms};
  };
  while (done < assignments.size()) {
    const auto batch =
        assignments.subspan(done, std::min(kBatch, assignments.size() - done));
    Probe probes[kBatch];
    Chunk guesses[kBatch];
    for (size_t i = 0; i < batch.size(); ++i)
      probes[i] = PrefetchBucket(core, request_of(batch[i]).key);
    for (size_t i = 0; i < batch.size(); ++i) {
      // A batch of long ones would not fit the CPU's cache.
      guesses[i] = PrefetchItem(
          core, probes[i],
          std::min(Item::kHeaderSize + batch[i].key_size + batch[i].size,
                   4 * kCacheLine));
    }
    for (size_t i = 0; i < batch.size(); ++i, ++done) {
      batch[i].status =
          SetFetched(core, request_of(batch[i]), probes[i],
                     TimeForWrite(core, batch[i].ttl_ms), guesses[i]);
      if (batch[i].status == SLABCACHE_CLOSED) return SLABCACHE_CLOSED;
    }
  }
  return SLABCACHE_OK;
}

slabcache_status Concatenate(Core& core, std::string_view key,
                             std::string_view more, End end) {
  uint64_t size = 0;
  auto extend = [&](Entry& entry, Shortage& shortage) -> Attempt {
    Session& session = entry.session();
    if (size = more.size(); size > core.max_value_size())
      return RefuseTooLarge(session);
    Attempt result = SLABCACHE_NOT_STORED;
    if (entry.has_value()) {
      size += SizeOf(entry);
      result = size > core.max_value_size()
                   ? RefuseTooLarge(session)
                   : Join(entry, shortage, key, more, end);
    }
    if (result) session.Count(Event::kSetCommand);
    return result;
  };
  const slabcache_status status =
      Mutate(core, key, TimeForWrite(core, 0), extend);
  return Explain(core, status, size);
}

slabcache_status Adjust(Core& core, std::string_view key, uint64_t delta,
                        Direction direction, uint64_t* result,
                        const CounterStart* start) {
  const bool up = direction == Direction::kUp;
  uint64_t number = 0;
  char digits[std::numeric_limits<uint64_t>::digits10 + 1];
  std::string_view text;
  // False if the result is too large to store.
  auto step_from = [&](uint64_t old) {
    number = up ? old + delta : old - std::min(old, delta);
    text = {digits, std::to_chars(digits, std::end(digits), number).ptr};
    return text.size() <= core.max_value_size();
  };
  auto adjust = [&](Entry& entry, Shortage& shortage) -> Attempt {
    Session& session = entry.session();
    if (!entry.has_value()) {
      Attempt stored = SLABCACHE_NOT_FOUND;
      if (start != nullptr) {
        stored = step_from(start->number)
                     ? TryStore(entry, shortage,
                                {key, text, start->flags, start->ttl_ms})
                     : RefuseTooLarge(session);
      }
      if (stored)
        session.Count(up ? Event::kIncrementMiss : Event::kDecrementMiss);
      return stored;
    }
    const auto bytes = ValueOf(entry);
    const std::optional<uint64_t> old =
        ParseCounter({bytes.data(), bytes.size()});
    if (!old) return SLABCACHE_NOT_A_NUMBER;
    if (!step_from(*old)) return RefuseTooLarge(session);
    const Attempt stored =
        PutInherited(entry, shortage, {key, text, entry.item().flags()});
    if (stored == SLABCACHE_OK) {
      session.Count(entry.class_id(),
                    up ? ClassEvent::kIncrementHit : ClassEvent::kDecrementHit);
    }
    return stored;
  };
  const slabcache_status status =
      Mutate(core, key,
             TimeForWrite(core, start != nullptr ? start->ttl_ms : 0), adjust);
  if (status == SLABCACHE_OK && result != nullptr) *result = number;
  return Explain(core, status, text.size());
}

slabcache_status TouchEntry(Entry& entry, int64_t ttl_ms) {
  Session& session = entry.session();
  if (!entry.has_value()) {
    session.Count(Event::kTouchMiss);
    return SLABCACHE_NOT_FOUND;
  }
  session.Count(entry.class_id(), ClassEvent::kTouchHit);
  if (ttl_ms < 0) return entry.Erase(SLABCACHE_OK);
  entry.MarkUsed();
  entry.SetDeadline(WithStalePeriod(DeadlineFor(ttl_ms, session.now()),
                                    Extension(entry.item()).stale_ms()));
  return SLABCACHE_OK;
}

slabcache_status Touch(Core& core, std::string_view key, int64_t ttl_ms) {
  return Mutate(core, key, TimeForWrite(core, ttl_ms),
                [ttl_ms](Entry& entry, Shortage&) -> Attempt {
                  return TouchEntry(entry, ttl_ms);
                });
}

slabcache_status Delete(Core& core, std::string_view key,
                        std::optional<uint64_t> cas) {
  auto erase = [cas](Entry& entry, Shortage&) -> Attempt {
    if (!entry.has_value()) {
      entry.session().Count(Event::kDeleteMiss);
      // What a loader has read may be the very thing that is being invalidated.
      return entry.found() && !cas ? entry.Erase(SLABCACHE_NOT_FOUND)
                                   : SLABCACHE_NOT_FOUND;
    }
    if (cas && *cas != entry.item().cas()) return SLABCACHE_EXISTS;
    entry.session().Count(entry.class_id(), ClassEvent::kDeleteHit);
    return entry.Erase(SLABCACHE_OK);
  };
  return Mutate(core, key, core.clock.Now(), erase);
}

slabcache_status FlushAll(Core& core, int64_t delay_ms) {
  const Time now = core.clock.Precise();
  return TransactExclusively(
      core, now, [&](ExclusiveSession& session) -> Attempt {
        session.Count(Event::kFlushCommand);
        if (delay_ms > 0) {
          Store(core.header().flush_at, After(now, delay_ms));
        } else {
          FlushNow(session);
        }
        return SLABCACHE_OK;
      });
}

}  // namespace slabcache::internal
