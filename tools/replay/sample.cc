#include "tools/replay/sample.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tools/common/key_list.h"

namespace slabcache::tools::replay {
namespace {

constexpr size_t kLongestPreamble = 32;
// Fewer values than this may be in order by chance.
constexpr size_t kFewestInOrder = 4;

bool IsNumber(std::string_view field) { return ParseNumber(field).has_value(); }
bool HasNumber(const Fields& row) { return std::ranges::any_of(row, IsNumber); }

// The later half, which is past any title.
std::span<const Fields> Body(const std::vector<Fields>& rows) {
  return std::span(rows).subspan(rows.size() / 2);
}

template <typename Range, typename Predicate>
bool Most(const Range& range, Predicate predicate) {
  return 2 * std::ranges::count_if(range, predicate) > std::ssize(range);
}

// Of two that are as common, the wider.
size_t CommonestWidth(std::span<const Fields> rows) {
  std::map<size_t, size_t, std::greater<>> counts = {{1, 0}};
  for (const Fields& row : rows) ++counts[row.size()];
  return std::ranges::max_element(counts, {},
                                  [](auto entry) { return entry.second; })
      ->first;
}

bool IsChosen(std::string_view heading, const TraceOptions& options) {
  return std::ranges::any_of(options.columns, [heading](const auto& choice) {
    return !choice.empty() && !IsNumber(choice) &&
           IsSameHeading(heading, choice);
  });
}

bool IsKnown(std::string_view heading) {
  return std::ranges::any_of(kRoles, [heading](Role role) {
    return MatchHeading(heading, role) != Match::kNone;
  });
}

bool Varies(const Fields& column) {
  return std::ranges::adjacent_find(column, std::not_equal_to()) !=
         column.end();
}

// For numbers or dates. A double cannot tell long neighbouring numbers apart.
bool Precedes(std::string_view one, std::string_view other) {
  const std::optional<double> first = ParseNumber(one);
  const std::optional<double> second = ParseNumber(other);
  return first == second ? one < other : first < second;
}

// Numbers or dates that seldom step back. A busy trace may start with
// thousands of requests in one second, so they need not rise.
bool MayBeTimes(const Fields& column) {
  size_t rises = 0;
  size_t falls = 0;
  for (size_t i = 0; i < column.size(); ++i) {
    const std::string_view field = column[i];
    const bool is_date =
        std::ranges::count_if(field, absl::ascii_isdigit) >= 4 &&
        absl::ascii_isdigit(field[0]) &&
        field.find_first_of("-/:") != std::string_view::npos;
    if (!is_date && !IsNumber(field)) return false;
    if (i == 0 || field == column[i - 1]) continue;
    ++(Precedes(field, column[i - 1]) ? falls : rises);
  }
  return column.size() >= kFewestInOrder && 4 * falls <= rises;
}

}  // namespace

Sample::Sample(std::span<const std::string> lines, char separator,
               const TraceOptions& options)
    : separator_(separator), rows_(lines.size()) {
  for (size_t i = 0; i < lines.size(); ++i) {
    Split(lines[i], separator, rows_[i]);
  }
  is_divided_ = Most(Body(rows_),
                     [](const Fields& row) { return CountUnpadded(row) > 1; });
  width_ = CommonestWidth(Body(rows_));
  if (separator == kNoSeparator) {
    FindKeyHeader(options);
  } else {
    if (width_ > 1) FindHeader(lines, options);
    if (known_names_ == 0) SkipUnknownPreamble(lines);
  }
  if (!header_.empty()) width_ = header_.size();
  rows_.erase(rows_.begin(), rows_.begin() + preamble_lines_);
}

// The header is the line that names the most columns.
void Sample::FindHeader(std::span<const std::string> lines,
                        const TraceOptions& options) {
  Fields fields;
  for (size_t i = 0; i < std::min(lines.size(), kLongestPreamble); ++i) {
    std::string_view line = lines[i];
    if (line.starts_with('#')) line.remove_prefix(1);
    Split(line, separator_, fields);
    const Fields below = i + 1 < lines.size() ? rows_[i + 1] : Fields();
    if (fields.size() < 2 || HasNumber(fields)) continue;
    size_t names = 0;
    bool is_chosen = false;
    for (size_t column = 0; column < fields.size(); ++column) {
      // A word that the next line repeats is a part of the data.
      if (column < below.size() && below[column] == fields[column]) continue;
      const bool chosen = IsChosen(fields[column], options);
      is_chosen |= chosen;
      names += chosen || IsKnown(fields[column]);
    }
    // A sentence also divides at blanks, and may hold one known heading.
    const bool may_be_prose =
        separator_ == kBlanks &&
        (fields.size() != width_ || (names < 2 && !is_chosen));
    // Only a title has fewer fields than the rows, and so few names.
    const bool may_be_title = names < 2 && fields.size() + 1 < width_;
    // Among the rows, a single name is a key that happens to be a heading.
    const bool may_be_row = names < 2 && !is_chosen && i > 0 &&
                            rows_[i - 1].size() == fields.size() &&
                            CountUnpadded(rows_[i - 1]) == fields.size();
    if (names <= known_names_ || may_be_prose || may_be_title || may_be_row) {
      continue;
    }
    known_names_ = names;
    header_ = fields;
    preamble_lines_ = i + 1;
  }
}

void Sample::FindKeyHeader(const TraceOptions& options) {
  for (size_t i = 0; i < std::min(rows_.size(), kLongestPreamble); ++i) {
    const std::string_view line = rows_[i].front();
    if (MatchHeading(line, kKey) != Match::kNone || IsChosen(line, options)) {
      header_ = rows_[i];
      preamble_lines_ = i + 1;
      return;
    }
    if (!MayBeTitle(line)) return;
  }
}

// A damaged first row still has numbers in it, and so is reported.
void Sample::SkipUnknownPreamble(std::span<const std::string> lines) {
  if (!Most(Body(rows_), HasNumber)) return;
  while (preamble_lines_ < std::min(lines.size() - 1, kLongestPreamble) &&
         (!HasNumber(rows_[preamble_lines_]) ||
          (lines[preamble_lines_].starts_with('#') &&
           rows_[preamble_lines_].size() != width_))) {
    ++preamble_lines_;
  }
  if (preamble_lines_ > 0 &&
      CountUnpadded(rows_[preamble_lines_ - 1]) == width_) {
    header_ = rows_[preamble_lines_ - 1];
  }
}

Fields Sample::Column(size_t column) const {
  Fields fields;
  for (const Fields& row : rows_) {
    if (column < row.size()) fields.push_back(row[column]);
  }
  return fields;
}

std::string Sample::Name(size_t column) const {
  return column < header_.size() && !header_[column].empty()
             ? Quote(header_[column])
             : absl::StrCat("column ", column + 1);
}

std::string Sample::ListColumns() const {
  constexpr size_t kMostListed = 16;
  const Fields& fields =
      header_.empty() && !rows_.empty() ? rows_.front() : header_;
  std::string list = header_.empty() ? "the first row has" : "the columns are";
  for (size_t i = 0; i < std::min(fields.size(), kMostListed); ++i) {
    absl::StrAppend(&list, i == 0 ? " " : ", ", i + 1, " ", Quote(fields[i]));
  }
  return list;
}

bool Sample::HasTwitterRows() const {
  return Most(rows_, [](const Fields& row) {
    const size_t count = CountUnpadded(row);
    return count >= kTwitterWidth && !IsNumber(row[count - 2]) &&
           FindOperation(row[count - 2]);
  });
}

bool Sample::IsSurelyTable() const {
  if (known_names_ > 0 || HasTwitterRows()) return true;
  size_t varying = 0;
  for (size_t i = 0; i < width_; ++i) varying += Varies(Column(i));
  for (size_t i = 0; i < width_ && varying > 1; ++i) {
    const Fields column = Column(i);
    if (HasMixedOperations(i) ||
        (MayBeTimes(column) && (i == 0 || Varies(column)))) {
      return true;
    }
  }
  return false;
}

bool Sample::HasFixedStart() const {
  for (size_t i = 0; i + 1 < width_; ++i) {
    const Fields column = Column(i);
    if (Varies(column) || Most(column, IsNumber)) return false;
  }
  return true;
}

bool Sample::IsLikelyKeys() const {
  if (IsSurelyTable()) return false;
  if (HasFixedStart()) return true;
  // Keys often hold blanks and bars. Unlike the rows of a table, whole keys
  // repeat.
  return (separator_ == kBlanks || separator_ == '|') &&
         !Most(rows_, HasNumber) &&
         std::set(rows_.begin(), rows_.end()).size() < rows_.size();
}

bool Sample::HasMixedOperations(size_t column) const {
  std::set<std::optional<Operation>> operations;
  for (const std::string_view field : Column(column))
    operations.insert(FindOperation(field));
  return operations.size() > 1 && !operations.contains(std::nullopt);
}

bool Sample::MayBeDayNumbers(size_t column) const {
  // From the year 2000 to 2100, and finer than any clock that counts seconds
  // in milliseconds.
  return Most(Column(column), [](std::string_view field) {
    const std::optional<double> whole = ParseNumber(field.substr(0, 5));
    return field.size() > 9 && (field[5] == '.' || field[5] == ',') &&
           whole >= 36526 && whole <= 73051;
  });
}

bool Sample::IsRowNumber(size_t column) const {
  const Fields fields = Column(column);
  return MayBeTimes(fields) && std::ranges::all_of(fields, IsNumber) &&
         std::ranges::is_sorted(fields, Precedes) &&
         std::ranges::adjacent_find(fields) == fields.end();
}

}  // namespace slabcache::tools::replay
