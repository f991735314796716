#include "engine/operations/write.h"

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
  const bool is_stale =
      request.condition == Condition::kAlways
          ? entry.session().core().policy.evicts() || !entry.has_value()
          : request.condition == Condition::kLeaseHeld &&
                entry.has_lease(request.token);
  return entry.found() && is_stale ? entry.Erase(status) : status;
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
  const Time deadline =
      keeps_ttl ? entry.item().deadline()
                : DeadlineFor(request.ttl_ms, entry.session().now());
  const Attempt result = entry.Put(
      {request.key, request.value, request.flags, deadline}, shortage);
  if (result == SLABCACHE_NO_MEMORY) [[unlikely]] {
    return Refuse(entry, request, *result);
  }
  return result;
}

// Stores a value that is made from the entry's, with the same flags and TTL.
Attempt PutDerived(Entry& entry, Shortage& shortage, std::string_view key,
                   std::string_view value) {
  if (value.size() > entry.session().core().max_value_size()) {
    entry.session().Count(Event::kTooLarge);
    return SLABCACHE_TOO_LARGE;
  }
  const Item& item = entry.item();
  return entry.Put({key, value, item.flags(), item.deadline()}, shortage);
}

// The entry's value, with room for `before` and `after` more bytes around it.
absl::FixedArray<char, 1024> ValueOf(const Entry& entry, size_t before = 0,
                                     size_t after = 0) {
  const uint64_t size = entry.item().value_size();
  Session& session = entry.session();
  session.Require(size <= session.core().settings.size());
  absl::FixedArray<char, 1024> bytes(before + size + after);
  entry.CopyValue(bytes.data() + before);
  return bytes;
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

slabcache_status StoreAt(Core& core, const StoreRequest& request,
                         const Probe& probe, Time now) {
  auto store = [&](Entry& entry, Shortage& shortage) -> Attempt {
    // The limit cannot change while a writer slot is held.
    if (request.value.size() > core.max_value_size()) [[unlikely]] {
      entry.session().Count(Event::kTooLarge);
      return Refuse(entry, request, SLABCACHE_TOO_LARGE);
    }
    const Attempt result = TryStore(entry, shortage, request);
    if (!result) return result;
    entry.session().Count(Event::kSetCommand);
    if (request.condition == Condition::kSameCas) CountCas(entry, *result);
    return result;
  };
  return Explain(core, Mutate(core, request.key, probe, now, store),
                 request.value.size());
}

[[gnu::noinline, gnu::flatten]] slabcache_status SetAt(
    Core& core, std::string_view key, std::string_view value, uint32_t flags,
    int64_t ttl_ms, Probe probe, Time now) {
  return StoreAt(core, {key, value, flags, ttl_ms}, probe, now);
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

// A set that overwrites its key in place needs none of Mutate()'s retries, and
// without them it is short enough to overlap its cache misses with the next
// call's, as a get does.
[[gnu::hot, gnu::flatten]] slabcache_status Set(Core& core,
                                                std::string_view key,
                                                std::string_view value,
                                                uint32_t flags,
                                                int64_t ttl_ms) {
  const Probe probe = PrefetchBucket(core, key);
  const Time now = TimeForWrite(core, ttl_ms);
  const Chunk guess =
      PrefetchItem(core, probe, Item::Footprint({key, value, flags}));
  if (guess != kNoChunk && ttl_ms >= 0 && value.size() <= core.max_value_size())
      [[likely]] {
    const Draft draft = {key, value, flags, DeadlineFor(ttl_ms, now)};
    const Fit fit = core.items.FitFor(draft);
    auto overwrite = [&](Session& session) -> Attempt {
      if (core.index.state() != probe.state) return kTryAgain;
      Entry entry(session, probe);
      if (!entry.FindChunk(guess) || !entry.item().HasKey(key) ||
          core.IsDead(entry.item(), now) || !entry.PutInPlace(draft, fit))
          [[unlikely]] {
        return kTryAgain;
      }
      session.Count(Event::kSetCommand);
      return SLABCACHE_OK;
    };
    if (const Attempt result = TryShared(core, now, overwrite)) [[likely]] {
      return *result;
    }
  }
  return SetAt(core, key, value, flags, ttl_ms, probe, now);
}

slabcache_status Concatenate(Core& core, std::string_view key,
                             std::string_view more, End end) {
  uint64_t size = 0;
  auto extend = [&](Entry& entry, Shortage& shortage) -> Attempt {
    if (size = more.size(); size > core.max_value_size()) {
      entry.session().Count(Event::kTooLarge);
      return SLABCACHE_TOO_LARGE;
    }
    Attempt result = SLABCACHE_NOT_STORED;
    if (entry.has_value()) {
      const size_t before = end == End::kFront ? more.size() : 0;
      auto joined = ValueOf(entry, before, more.size() - before);
      size = joined.size();
      more.copy(joined.data() + (end == End::kFront ? 0 : size - more.size()),
                more.size());
      result = PutDerived(entry, shortage, key, {joined.data(), size});
    }
    if (result) entry.session().Count(Event::kSetCommand);
    return result;
  };
  const slabcache_status status =
      Mutate(core, key, TimeForWrite(core, 0), extend);
  return Explain(core, status, size);
}

slabcache_status Adjust(Core& core, std::string_view key, uint64_t delta,
                        Direction direction, uint64_t* result) {
  const bool up = direction == Direction::kUp;
  uint64_t number = 0;
  uint64_t size = 0;
  auto adjust = [&](Entry& entry, Shortage& shortage) -> Attempt {
    Session& session = entry.session();
    if (!entry.has_value()) {
      session.Count(up ? Event::kIncrementMiss : Event::kDecrementMiss);
      return SLABCACHE_NOT_FOUND;
    }
    const auto text = ValueOf(entry);
    const std::optional<uint64_t> old =
        ParseCounter({text.data(), text.size()});
    if (!old) return SLABCACHE_NOT_A_NUMBER;
    number = up ? *old + delta : *old - std::min(*old, delta);
    char digits[std::numeric_limits<uint64_t>::digits10 + 1];
    size = std::to_chars(digits, std::end(digits), number).ptr - digits;
    const Attempt stored = PutDerived(entry, shortage, key, {digits, size});
    if (stored == SLABCACHE_OK) {
      session.Count(entry.class_id(),
                    up ? ClassEvent::kIncrementHit : ClassEvent::kDecrementHit);
    }
    return stored;
  };
  const slabcache_status status =
      Mutate(core, key, TimeForWrite(core, 0), adjust);
  if (status == SLABCACHE_OK && result != nullptr) *result = number;
  return Explain(core, status, size);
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
  entry.SetDeadline(DeadlineFor(ttl_ms, session.now()));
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
