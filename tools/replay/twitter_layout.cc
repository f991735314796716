#include "tools/replay/twitter_layout.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <ranges>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace slabcache::tools::replay {
namespace {

constexpr std::string_view kSeparators = ",;\t|";

// A cache's clock stops not far past this, and then every TTL is over at once.
// Unix times in milliseconds, or any finer unit, lie beyond it.
constexpr int64_t kLatestSecond = 10'000'000'000;

// A trace has no tokens, so a cas is taken to win if its key is there.
constexpr std::pair<std::string_view, Operation> kOperations[] = {
    {"get", Operation::kGet},        {"gets", Operation::kGet},
    {"set", Operation::kSet},        {"add", Operation::kAdd},
    {"cas", Operation::kReplace},    {"replace", Operation::kReplace},
    {"append", Operation::kAppend},  {"prepend", Operation::kPrepend},
    {"incr", Operation::kIncrement}, {"decr", Operation::kDecrement},
    {"delete", Operation::kDelete}};

std::string_view Unwrap(std::string_view field) {
  field = absl::StripAsciiWhitespace(field);
  const bool quoted =
      field.size() >= 2 && field.front() == '"' && field.back() == '"';
  return quoted ? field.substr(1, field.size() - 2) : field;
}

bool IsKeyHeading(std::string_view field) {
  return absl::EqualsIgnoreCase(Unwrap(field), "key");
}

bool IsNumber(std::string_view field) {
  double number = 0;
  return absl::SimpleAtod(Unwrap(field), &number) && std::isfinite(number);
}

// Reads a number that is not negative, and multiplies it by `scale`, rounding
// up so that a short TTL does not become "never".
std::optional<int64_t> ParseAmount(std::string_view field, int64_t scale) {
  constexpr double kLargest = 0x1p62;
  uint32_t whole = 0;  // The usual case, and much the quicker.
  const char* const end = field.data() + field.size();
  const auto [stop, error] = std::from_chars(field.data(), end, whole);
  if (error == std::errc() && stop == end) return whole * scale;
  double number = 0;
  if (!absl::SimpleAtod(field, &number)) return std::nullopt;
  number = std::ceil(number * static_cast<double>(scale));
  if (!(number >= 0 && number <= kLargest)) return std::nullopt;
  return static_cast<int64_t>(number);
}

// As 1.200 is, where the comma is the decimal mark.
bool MayHaveThousandsMark(std::string_view field) {
  const size_t mark = field.find('.');
  return mark >= 1 && mark <= 3 && field.size() == mark + 4 && field[0] != '0';
}

absl::Status BadField(std::string_view name, std::string_view field,
                      std::string_view expected) {
  constexpr size_t kLongestQuote = 40;
  return absl::InvalidArgumentError(absl::StrCat("the ", name, " '",
                                                 field.substr(0, kLongestQuote),
                                                 "' is not ", expected));
}

}  // namespace

std::optional<TwitterLayout> TwitterLayout::Detect(
    std::span<const std::string> lines) {
  // From the last line, which is the least likely to be a title.
  for (const std::string& line : std::views::reverse(lines)) {
    for (const char separator : kSeparators) {
      TwitterLayout layout(separator);
      layout.Split(line);
      const std::vector<std::string_view>& fields = layout.fields_;
      if (fields.size() >= layout.width_ ||
          (fields.size() > 1 && std::ranges::any_of(fields, IsKeyHeading))) {
        return layout;
      }
    }
  }
  // Some other table, with a time in front, would pass for keys that never
  // repeat. Reading it as rows gets it a message.
  if (lines.empty()) return std::nullopt;
  const std::string_view last = lines.back();
  const size_t gap = std::min(last.find_first_of(kSeparators), last.find(' '));
  if (gap == std::string_view::npos || !IsNumber(last.substr(0, gap))) {
    return std::nullopt;
  }
  return TwitterLayout(last[gap]);
}

bool TwitterLayout::ReadHeading(std::string_view line) {
  constexpr std::pair<std::string_view, Column> kNames[] = {
      {"timestamp", kTime},
      {"time", kTime},
      {"key", kKey},
      {"anonymizedkey", kKey},
      {"keysize", kKeySize},
      {"valuesize", kValueSize},
      {"operation", kOperation},
      {"op", kOperation},
      {"ttl", kTtl}};
  Split(line);
  // A damaged first row still has numbers in it, and is reported.
  if (std::ranges::any_of(fields_, IsNumber)) return false;
  std::array<size_t, kColumns> positions;
  positions.fill(fields_.size());
  for (size_t position = 0; position < fields_.size(); ++position) {
    std::string name = absl::AsciiStrToLower(fields_[position]);
    std::erase_if(name, [](char c) { return !absl::ascii_isalpha(c); });
    for (const auto& [known, column] : kNames) {
      if (name == known) positions[column] = position;
    }
  }
  if (std::ranges::max(positions) < fields_.size()) {
    positions_ = positions;
    width_ = fields_.size();
  }
  return true;
}

bool TwitterLayout::IsEmptyRow(std::string_view line) const {
  return line.find_first_not_of(separator_) == std::string_view::npos;
}

absl::StatusOr<Request> TwitterLayout::Parse(std::string_view line) {
  Split(line);
  if (fields_.size() <= std::ranges::max(positions_)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "found ", fields_.size(), " of the ", width_,
        " fields: timestamp, key, key size, value size, client, operation, "
        "TTL (for one key a line, use --format keys)"));
  }
  const size_t surplus = fields_.size() - std::min(fields_.size(), width_);
  auto field = [&](Column column) {
    const size_t position = positions_[column];
    return Unwrap(
        fields_[position > positions_[kKey] ? position + surplus : position]);
  };

  for (const Column column : {kKeySize, kValueSize, kTtl}) {
    if (separator_ != ',' && MayHaveThousandsMark(field(column))) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", field(column),
                       "' may be a fraction or a number of thousands; "
                       "save sizes and TTLs with no thousands separator"));
    }
  }
  constexpr int64_t kSecond = 1000;
  const std::optional<int64_t> time = ParseAmount(field(kTime), kSecond);
  const std::optional<int64_t> key_size = ParseAmount(field(kKeySize), 1);
  const std::optional<int64_t> value_size = ParseAmount(field(kValueSize), 1);
  const std::optional<int64_t> ttl = ParseAmount(field(kTtl), kSecond);
  const std::string_view name = field(kOperation);
  const auto* operation = std::ranges::find_if(kOperations, [name](auto known) {
    return name == known.first || absl::EqualsIgnoreCase(name, known.first);
  });
  if (!time || *time > kLatestSecond * kSecond) {
    return BadField(
        "timestamp", field(kTime),
        absl::StrCat("a number of seconds from 0 to ", kLatestSecond));
  }
  if (!key_size) return BadField("key size", field(kKeySize), "a size");
  if (!value_size) return BadField("value size", field(kValueSize), "a size");
  if (operation == std::end(kOperations)) {
    return BadField("operation", name, "one of memcached's");
  }
  if (!ttl) return BadField("TTL", field(kTtl), "a number of seconds");

  const std::string_view key =
      Unwrap({fields_[positions_[kKey]].begin(),
              fields_[positions_[kKey] + surplus].end()});
  Request request = {key, static_cast<uint64_t>(*value_size), operation->second,
                     Duration(*time), Duration(*ttl)};
  // A get that has a size was a hit when it was traced, so the trace lacks the
  // write with which the application would have followed a miss.
  if (request.operation == Operation::kGet && *value_size > 0) {
    request.operation = Operation::kGetOrSet;
  }
  // Keys were anonymized. The value makes up for their change in length.
  if (*key_size > 0 && request.operation != Operation::kAppend &&
      request.operation != Operation::kPrepend) {
    const uint64_t total = request.value_size + *key_size;
    request.value_size = total - std::min<uint64_t>(total, key.size());
  }
  return request;
}

// Leaves out empty fields at the end.
void TwitterLayout::Split(std::string_view line) {
  fields_.clear();
  line = line.substr(0, line.find_last_not_of(separator_) + 1);
  for (size_t end; (end = line.find(separator_)) != std::string_view::npos;) {
    fields_.emplace_back(line.data(), end);
    line.remove_prefix(end + 1);
  }
  fields_.push_back(line);
}

}  // namespace slabcache::tools::replay
