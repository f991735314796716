#include "tools/replay/row_parser.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "absl/time/time.h"
#include "engine/status_macros.h"

namespace slabcache::tools::replay {
namespace {

// A cache's clock stops not far past this, and then every TTL is over at once.
// Unix times in milliseconds, or any finer unit, lie beyond it if they are read
// as seconds.
constexpr uint64_t kLatestMillisecond = 10'000'000'000'000;
constexpr uint64_t kMostRepeats = 1'000'000;

// True of 1.200 and 1,200.
bool MayHaveThousandsMark(std::string_view field, char mark) {
  const size_t place = field.find(mark);
  return place >= 1 && place <= 3 && field.size() == place + 4 &&
         field[0] != '0';
}

// As a spreadsheet saves a long number, such as 1.30532E+19.
bool IsRoundedNumber(std::string_view key) {
  return key.size() > 4 && key.substr(key.size() - 4).starts_with("E+") &&
         (key[1] == '.' || key[1] == ',') && ParseNumber(key.substr(2));
}

std::optional<int64_t> ParseDate(std::string_view field) {
  if (field.find(':') == std::string_view::npos) return std::nullopt;
  // In a date such as 01/02/03, the day and the month could be either way
  // round.
  if (field.find_first_of("-/") < 4) return std::nullopt;
  for (const char* format : {"%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S%Ez",
                             "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S",
                             "%Y/%m/%d %H:%M:%E*S", "%d %b %Y %H:%M:%E*S"}) {
    absl::Time time;
    if (absl::ParseTime(format, {field.data(), field.size()}, &time, nullptr)) {
      return absl::ToUnixMillis(time);
    }
  }
  return std::nullopt;
}

bool StoresWholeValue(Operation operation) {
  return operation == Operation::kGetOrSet || operation == Operation::kSet ||
         operation == Operation::kAdd || operation == Operation::kReplace;
}

}  // namespace

RowParser::RowParser(Layout layout, uint64_t value_size)
    : layout_(std::move(layout)),
      value_size_(value_size),
      fewest_fields_(*std::ranges::max(layout_.positions) + 1) {}

absl::Status RowParser::Parse(std::string_view line, Request& request) {
  SLABCACHE_RETURN_IF_ERROR(SplitRow(line));
  request = {.value_size = value_size_};
  SLABCACHE_RETURN_IF_ERROR(ReadKey(request.key));
  if (layout_.width == 1) return absl::OkStatus();

  if (Has(kTime)) SLABCACHE_RETURN_IF_ERROR(ReadTime(request.time));
  if (Has(kOperation)) {
    const std::optional<Operation> found = FindOperation(Field(kOperation));
    if (!found) {
      return BadField(
          kOperation,
          "get, set, add, replace, cas, append, prepend, incr, decr, touch or "
          "delete (with --operation-column none, each row is a get)");
    }
    request.operation = *found;
  }
  uint64_t key_size = 0;
  uint64_t ttl = 0;
  SLABCACHE_RETURN_IF_ERROR(ReadAmount(kKeySize, key_size));
  SLABCACHE_RETURN_IF_ERROR(ReadAmount(kSize, request.value_size));
  SLABCACHE_RETURN_IF_ERROR(ReadAmount(kTtl, ttl));
  SLABCACHE_RETURN_IF_ERROR(ReadAmount(kCount, request.count));
  request.ttl = Duration(ttl);
  if (request.count == 0 || request.count > kMostRepeats) {
    return BadField(kCount, "from 1 to 1000000");
  }
  if (Has(kSize) && Field(kSize).empty() &&
      StoresWholeValue(request.operation)) {
    return BadField(kSize, "a size");
  }

  // A get that has a size was a hit when it was traced, so the trace lacks the
  // write with which the application would have followed a miss.
  if (request.operation == Operation::kGet &&
      (request.value_size > 0 || !Has(kSize))) {
    request.operation = Operation::kGetOrSet;
    request.fill_is_guess = !Has(kSize);
  }
  // Keys were anonymized. The value makes up for their change in length.
  if (key_size > 0 && StoresWholeValue(request.operation)) {
    const uint64_t total = request.value_size + key_size;
    request.value_size = total - std::min<uint64_t>(total, request.key.size());
  }
  return absl::OkStatus();
}

absl::Status RowParser::SplitRow(std::string_view line) {
  if (!Split(line, layout_.separator, fields_)) {
    return BadTrace("a quote is still open at the end of the line");
  }
  const size_t count = CountUnpadded(fields_);
  surplus_ = count - std::min(count, layout_.width);
  if (fields_.size() < fewest_fields_) {
    return BadTrace("found ", fields_.size(), " of the ", layout_.width,
                    " fields");
  }
  if (surplus_ > 0 && !layout_.is_twitter) {
    return BadTrace("found ", count, " fields, not ", layout_.width,
                    "; a field that holds the separator needs quotes");
  }
  return absl::OkStatus();
}

std::string_view RowParser::Field(Role role) const {
  const size_t position = *layout_.positions[role];
  return fields_[position > layout_.positions[kKey] ? position + surplus_
                                                    : position];
}

absl::Status RowParser::ReadKey(std::string_view& key) const {
  const std::string_view last = fields_[*layout_.positions[kKey] + surplus_];
  key = {Field(kKey).data(), last.data() + last.size()};
  if (key.empty() || key.size() > SLABCACHE_MAX_KEY_SIZE) {
    return BadTrace("the key has ", key.size(), " bytes, not 1 to ",
                    SLABCACHE_MAX_KEY_SIZE);
  }
  if (!layout_.is_verbatim && IsRoundedNumber(key)) {
    return BadTrace(
        "a spreadsheet seems to have rounded the key " + Quote(key) +
        "; save keys as text, or use --format keys for a list of such keys");
  }
  return absl::OkStatus();
}

absl::Status RowParser::ReadTime(Duration& time) const {
  uint64_t milliseconds = 0;
  if (const std::optional<int64_t> date = ParseDate(Field(kTime))) {
    milliseconds = *date;
  } else {
    SLABCACHE_RETURN_IF_ERROR(ReadAmount(kTime, milliseconds));
  }
  if (milliseconds > kLatestMillisecond) {
    return BadField(kTime,
                    "a number of seconds from 0 to 10000000000; --time-unit "
                    "gives another unit");
  }
  time = Duration(milliseconds);
  return absl::OkStatus();
}

absl::Status RowParser::ReadAmount(Role role, uint64_t& amount) const {
  if (!Has(role)) return absl::OkStatus();
  const std::string_view field = Field(role);
  const bool is_time = role == kTime || role == kTtl;
  const double unit = layout_.units[role];
  std::optional<double> number;
  uint64_t whole = 0;  // The usual case, and much the quicker.
  const char* const end = field.data() + field.size();
  if (const auto [stop, error] = std::from_chars(field.data(), end, whole);
      (error == std::errc() && stop == end) ||
      (field.empty() && role != kTime)) {
    number = static_cast<double>(whole);
  } else {
    // Unless commas separate the fields, the comma may be the decimal mark.
    const bool may_use_comma = layout_.separator != ',';
    if (MayHaveThousandsMark(field, ',') ||
        (may_use_comma && role != kTime && MayHaveThousandsMark(field, '.'))) {
      return BadTrace(
          Quote(field) +
          " may be a fraction or a number of thousands; save numbers with no "
          "thousands separator");
    }
    std::string text(field);
    if (may_use_comma) std::ranges::replace(text, ',', '.');
    number = ParseNumber(text);
  }

  constexpr double kLargest = 0x1p62;
  if (!number || *number < 0 || *number * unit > kLargest ||
      (!is_time && unit == 1 && *number != std::floor(*number))) {
    return BadField(
        role, role == kTime ? "a number, or a date such as 2024-01-31 12:00:00"
              : is_time     ? "a number of 0 or more, where 0 is never"
                            : "a whole number of 0 or more");
  }
  // Upwards, so that a short TTL does not become "never".
  amount = static_cast<uint64_t>(std::ceil(*number * unit));
  return absl::OkStatus();
}

absl::Status RowParser::BadField(Role role, const char* expected) const {
  return BadTrace("the ", kRoleTraits[role].name, " ", Quote(Field(role)),
                  " is not ", expected);
}

}  // namespace slabcache::tools::replay
