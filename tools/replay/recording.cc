#include "tools/replay/recording.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "engine/status_macros.h"
#include "tools/common/counts.h"
#include "tools/common/units.h"

namespace slabcache::tools::replay {
namespace {

enum Column { kTime, kEvent, kKey, kKeySize, kValueSize, kTtl, kWeight };
constexpr std::array<std::string_view, 7> kHeadings = {
    "time_ms", "event", "key", "key_size", "value_size", "ttl_ms", "weight"};

// An item that was invalidated would be so in any cache. One that was evicted,
// had expired or was flushed is for each cache to find out.
constexpr std::pair<std::string_view, std::optional<Operation>> kEvents[] = {
    {"hit", Operation::kGetOrSet},
    {"miss", Operation::kGet},
    {"store", Operation::kSet},
    {"evicted", std::nullopt},
    {"expired", std::nullopt},
    {"touch", Operation::kTouch},
    {"deleted", Operation::kDelete},
    {"delete_miss", Operation::kDelete},
    {"invalidated", Operation::kDelete},
    {"refused", Operation::kDelete},
    {"flushed", std::nullopt},
    {"invalidate", std::nullopt},
    {"flush", Operation::kFlush},
    {"more_hits", Operation::kMoreHits},
    {"fewer_hits", Operation::kFewerHits},
    {"earlier_items", Operation::kEarlierItems},
    {"settings", Operation::kSettings},
    {"lost", std::nullopt}};

// That of the narrowest sample that the library takes.
constexpr uint64_t kLargestWeight = 1 << 20;
constexpr uint64_t kLargestNumber = uint64_t{1} << 50;
constexpr size_t kMostTtls = 256;

bool IsWord(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {}, absl::ascii_tolower);
}

absl::Status BadField(Column column, std::string_view field,
                      const char* expected) {
  return BadTrace("the ", std::string(kHeadings[column]), " ", Quote(field),
                  " is not ", expected);
}

}  // namespace

std::optional<RecordingParser> RecordingParser::ForHeader(
    std::string_view line) {
  Fields fields;
  for (const char separator : {',', ';', '\t', '|'}) {
    if (!Split(line, separator, fields)) continue;
    fields.resize(CountUnpadded(fields));
    if (std::ranges::equal(fields, kHeadings, IsWord))
      return RecordingParser(separator);
  }
  return std::nullopt;
}

absl::Status RecordingParser::Parse(std::string_view line,
                                    std::optional<Request>& result) {
  if (is_cut_short_) {
    return BadTrace("the row before this one is cut short");
  }
  const bool is_closed = Split(line, separator_, fields_);
  // A recorder that is killed may leave its last row incomplete.
  is_cut_short_ = CountUnpadded(fields_) < kHeadings.size();
  result.reset();
  if (is_cut_short_) return absl::OkStatus();
  if (!is_closed || CountUnpadded(fields_) > kHeadings.size())
    return BadTrace("the row has more than 7 fields");
  if (IsWord(fields_[kEvent], "filtered")) {
    return BadTrace(
        "it was recorded with --events, but a replay needs every kind of "
        "event");
  }
  Request& request = result.emplace();
  SLABCACHE_RETURN_IF_ERROR(ReadRow(request));
  const auto* const event =
      std::ranges::find_if(kEvents, [this](const auto& known) {
        return IsWord(fields_[kEvent], known.first);
      });
  if (event == std::end(kEvents))
    return BadField(kEvent, fields_[kEvent], "one that a recording has");
  Count(event->first, request.weight);
  if (!event->second) {
    result.reset();
    return absl::OkStatus();
  }

  request.operation = *event->second;
  if (!request.has_key()) return absl::OkStatus();
  if (request.key.empty() || request.key.size() > SLABCACHE_MAX_KEY_SIZE)
    return BadField(kKey, request.key, "1 to 8192 bytes");
  if (request.weight == 0 || request.weight > kLargestWeight)
    return BadField(kWeight, fields_[kWeight], "from 1 to 1048576");
  Interpret(request);
  return absl::OkStatus();
}

double RecordingParser::lost_share() const {
  return Share(lost_, lost_ + rows_);
}

std::optional<std::string> RecordingParser::Note() const {
  if (lost_ == 0) return std::nullopt;
  return absl::StrCat(
      "the recording lost ", FormatPercent(lost_share()),
      " of its events, and the hit ratios may be out by as much");
}

absl::Status RecordingParser::ReadRow(Request& request) const {
  std::array<uint64_t, kHeadings.size()> numbers = {};
  // The TTL is empty if it had passed, and 0 would mean never.
  numbers[kTtl] = 1;
  for (const Column column : {kTime, kKeySize, kValueSize, kTtl, kWeight}) {
    const std::string_view field = fields_[column];
    if (column == kTtl && field.empty()) continue;
    const char* const end = field.data() + field.size();
    const auto [stop, error] =
        std::from_chars(field.data(), end, numbers[column]);
    if (error != std::errc() || stop != end || numbers[column] > kLargestNumber)
      return BadField(column, field, "a whole number, written in full");
  }
  // The value makes up for the change in length of a key that was escaped.
  const uint64_t total = numbers[kKeySize] + numbers[kValueSize];
  request = {
      .key = fields_[kKey],
      .value_size = total - std::min<uint64_t>(total, fields_[kKey].size()),
      .time = Duration(numbers[kTime]),
      .ttl = Duration(numbers[kTtl]),
      .weight = numbers[kWeight]};
  return absl::OkStatus();
}

void RecordingParser::Count(std::string_view event, uint64_t weight) {
  event == "lost" ? lost_ += weight : ++rows_;
  if (event == "earlier_items") earlier_items_ = weight;
  if (event == "store") stores_ += weight;
  // A cache that had far to go before it filled had evicted nothing earlier.
  if (event == "evicted" && stores_ <= earlier_items_) began_full_ = true;
  if (event == "invalidate") ++invalidations_;
  if (event == "invalidated") has_invalidated_items_ = true;
}

void RecordingParser::Interpret(Request& request) {
  const size_t hash = std::hash<std::string_view>()(request.key);
  const bool is_first_use = !seen_[hash % seen_.size()];
  // A get-and-touch gives its touch first, and only its hit can store the item.
  if (request.operation != Operation::kTouch) seen_[hash % seen_.size()] = true;
  const size_t stamp = hash + invalidations_;
  const bool follows_invalidation =
      std::exchange(last_uses_[hash % last_uses_.size()], stamp) != stamp;
  size_t& missed = missed_[hash % missed_.size()];
  Operation& operation = request.operation;
  if (operation == Operation::kGet) {
    missed = hash;
    if (is_first_use && began_full_) {
      operation = Operation::kGetMaybeEvicted;
    } else if (follows_invalidation && has_invalidated_items_) {
      operation = Operation::kGetMaybeInvalidated;
    }
  } else if (operation == Operation::kGetOrSet) {
    request.ttl = WholeTtl(request.ttl);
    if (is_first_use) operation = Operation::kGetEarlierItem;
  } else if (operation == Operation::kSet && missed == hash) {
    missed = 0;
    operation = Operation::kFill;
    if (fill_ttls_.size() < kMostTtls) fill_ttls_.insert(request.ttl);
  }
}

// A hit tells only how much of its TTL was left. If a smaller cache misses, the
// application would store the value with all of it, which is taken to be the
// shortest that it has used and that is long enough.
Duration RecordingParser::WholeTtl(Duration left) const {
  const auto found = fill_ttls_.lower_bound(left);
  return left != kForever && found != fill_ttls_.end() ? *found : left;
}

}  // namespace slabcache::tools::replay
