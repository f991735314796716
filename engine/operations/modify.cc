#include "engine/operations/modify.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "engine/operations/in_place.h"
#include "engine/operations/put.h"
#include "engine/operations/transaction.h"

namespace slabcache::internal {
namespace {

Attempt Join(Entry& entry, Shortage& shortage, std::string_view key,
             std::string_view more, End end) {
  auto put = [&](std::string_view first, std::string_view second) {
    return PutInherited(entry, shortage,
                        {key,
                         first,
                         entry.item().flags(),
                         kNever,
                         Kind::kPlain,
                         {&second, 1},
                         second.size()});
  };
  if (end == End::kBack) {
    if (const auto chunks = entry.ChunksToAppend(more.size(), shortage))
      return entry.Append(more, *chunks, shortage);
    // The old value stays where it is until the new one is whole, unless there
    // is no room for both.
    if (!entry.item().chained() && !shortage.exhausted) {
      const std::string_view stored = entry.item().value();
      return put(stored.substr(stored.size() - SizeOfValue(entry)), more);
    }
  }
  const auto copy = CopyOfValue(entry);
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

Attempt StartCounter(Entry& entry, Shortage& shortage, std::string_view key,
                     std::string_view text, const CounterStart& start) {
  if (start.ttl_ms < 0) return entry.Erase(SLABCACHE_OK);
  const Time deadline = DeadlineFor(start.ttl_ms, entry.session().now());
  return PutExtended(entry, shortage, {key, text, start.flags, deadline},
                     /*tag_bytes=*/"", /*stale_ms=*/0);
}

}  // namespace

[[gnu::flatten]] slabcache_status Concatenate(Core& core, std::string_view key,
                                              std::string_view more, End end) {
  uint64_t size = 0;
  auto extend = [&](Entry& entry, Shortage& shortage) -> Attempt {
    Session& session = entry.session();
    if (size = more.size(); size > core.max_value_size())
      return RefuseTooLarge(session);
    Attempt result = SLABCACHE_NOT_STORED;
    if (entry.has_value()) {
      size += SizeOfValue(entry);
      result = size > core.max_value_size()
                   ? RefuseTooLarge(session)
                   : Join(entry, shortage, key, more, end);
    }
    if (result) session.Count(Counter::kSetCommand);
    return result;
  };
  const slabcache_status status =
      Mutate(core, key, TimeForWrite(core, 0), extend);
  return Explain(core, status, size);
}

[[gnu::flatten]] slabcache_status Adjust(Core& core, std::string_view key,
                                         uint64_t delta, Direction direction,
                                         uint64_t* result,
                                         const CounterStart* start) {
  const bool up = direction == Direction::kUp;
  const Counter miss = up ? Counter::kIncrementMiss : Counter::kDecrementMiss;
  const ClassCounter hit =
      up ? ClassCounter::kIncrementHit : ClassCounter::kDecrementHit;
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
                     ? StartCounter(entry, shortage, key, text, *start)
                     : RefuseTooLarge(session);
      }
      if (stored) session.Count(miss);
      return stored;
    }
    const auto bytes = CopyOfValue(entry);
    const std::optional<uint64_t> old =
        ParseCounter({bytes.data(), bytes.size()});
    if (!old) return SLABCACHE_NOT_A_NUMBER;
    if (!step_from(*old)) return RefuseTooLarge(session);
    const Attempt stored =
        PutInherited(entry, shortage, {key, text, entry.item().flags()});
    if (stored == SLABCACHE_OK) session.Count(entry.class_id(), hit);
    return stored;
  };
  auto adjust_in_place = [&](PlainEntry& entry) -> Attempt {
    if (!entry.found()) {
      return start == nullptr ? entry.Refuse(SLABCACHE_NOT_FOUND, miss)
                              : kTryAgain;
    }
    const Item& item = entry.item();
    const std::optional<uint64_t> old = ParseCounter(item.value());
    if (!old || !step_from(*old) ||
        !entry.Overwrite({key, text, item.flags(), item.deadline()})) {
      return kTryAgain;
    }
    entry.Count(hit);
    return SLABCACHE_OK;
  };
  const Probe probe = PrefetchBucket(core, key);
  const Time now = TimeForWrite(core, start != nullptr ? start->ttl_ms : 0);
  const Attempt done =
      TryInPlace(core, key, probe, now, /*value_size=*/0, adjust_in_place);
  const slabcache_status status =
      done ? *done : Mutate(core, key, probe, now, adjust);
  if (status == SLABCACHE_OK && result != nullptr) *result = number;
  return Explain(core, status, text.size());
}

}  // namespace slabcache::internal
