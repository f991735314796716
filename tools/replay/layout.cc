#include "tools/replay/layout.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/status_macros.h"
#include "tools/replay/sample.h"

namespace slabcache::tools::replay {
namespace {

using Position = std::optional<size_t>;

constexpr char kSeparators[] = {'\t', ',', ';', '|', kBlanks};

// Timestamp, key, key size, value size, client, operation and TTL.
constexpr size_t kTwitterWidth = 7;
constexpr ByRole<Position> kTwitterPositions = {1, 3, 0, 5, 6, 2};

template <typename... Pieces>
absl::Status Refusal(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// Gives the sample's columns their roles.
class ColumnFinder {
 public:
  ColumnFinder(const Sample& sample, const TraceOptions& options)
      : sample_(sample), options_(options) {}

  absl::StatusOr<Layout> Run() && {
    layout_ = {sample_.separator(), sample_.headings(), sample_.width()};
    for (const Role role : kRoles) {
      SLABCACHE_ASSIGN_OR_RETURN(layout_.positions[role], FindChosen(role));
    }
    for (const Role role : kRoles) {
      if (!options_.columns[role].empty()) continue;
      SLABCACHE_ASSIGN_OR_RETURN(layout_.positions[role], FindByHeading(role));
    }
    if (IsTwitters()) AdoptTwitters();
    if (layout_.width == 1 && !Has(kKey)) layout_.positions[kKey] = 0;
    SLABCACHE_RETURN_IF_ERROR(Verify());
    layout_.key_takes_surplus =
        std::ranges::all_of(std::array{kTime, kKeySize, kOperation, kTtl},
                            [this](Role role) { return Has(role); });
    SLABCACHE_RETURN_IF_ERROR(FindUnits());
    Describe();
    // Time serves only to expire items, so without TTLs it may take any form.
    if (!Has(kTtl) || !Has(kTime)) {
      layout_.positions[kTime] = layout_.positions[kTtl] = std::nullopt;
    }
    return std::move(layout_);
  }

 private:
  const Fields& header() const { return sample_.header(); }
  bool Has(Role role) const { return layout_.positions[role].has_value(); }
  bool IsTaken(size_t position) const {
    return std::ranges::count(layout_.positions, position) > 0;
  }

  std::string Name(size_t position) const {
    return position < header().size() && !header()[position].empty()
               ? Quote(header()[position])
               : absl::StrCat("column ", position + 1);
  }

  // By their headings, or else by the first row.
  std::string ListColumns() const {
    constexpr size_t kMostListed = 16;
    const Fields& fields = header().empty() && !sample_.rows().empty()
                               ? sample_.rows().front()
                               : header();
    std::string list =
        header().empty() ? "the first row has" : "the columns are";
    for (size_t i = 0; i < std::min(fields.size(), kMostListed); ++i) {
      absl::StrAppend(&list, i == 0 ? " " : ", ", i + 1, " ", Quote(fields[i]));
    }
    return list;
  }

  std::vector<std::string> UnusedColumns() const {
    std::vector<std::string> names;
    for (size_t position = 0; position < layout_.width; ++position) {
      const bool is_padding =
          position < header().size() && header()[position].empty();
      if (!IsTaken(position) && !is_padding) names.push_back(Name(position));
    }
    return names;
  }

  absl::StatusOr<Position> FindChosen(Role role) const {
    const std::string& choice = options_.columns[role];
    if (choice.empty() || choice == kNoColumn) return Position();
    size_t number = 0;
    const char* const end = choice.data() + choice.size();
    if (std::from_chars(choice.data(), end, number).ptr != end) {
      auto matches = [&choice](std::string_view heading) {
        return IsSameHeading(heading, choice);
      };
      if (std::ranges::count_if(header(), matches) > 1) {
        return Refusal("several columns are called ", Quote(choice), "; give ",
                       kRoleWords[role].option, " a number");
      }
      const auto found = std::ranges::find_if(header(), matches);
      number = found == header().end() ? 0 : found - header().begin() + 1;
    }
    if (number >= 1 && number <= layout_.width) return Position(number - 1);
    return Refusal("there is no column ", Quote(choice), " for ",
                   kRoleWords[role].option, "; ", ListColumns());
  }

  absl::StatusOr<Position> FindByHeading(Role role) const {
    for (const Match match : {Match::kExact, Match::kLoose}) {
      Position found;
      for (size_t i = 0; i < header().size(); ++i) {
        if (IsTaken(i) || MatchHeading(header()[i], role) != match) continue;
        if (found) {
          return Refusal("the ", kRoleWords[role].name, " may be ",
                         Name(*found), " or ", Name(i), "; choose one with ",
                         kRoleWords[role].option);
        }
        found = i;
      }
      if (found) return found;
    }
    return Position();
  }

  // Whether it has Twitter's rows, and nothing says that they are otherwise.
  bool IsTwitters() const {
    if (options_.format == TraceFormat::kTwitter && !Has(kKey)) return true;
    return (options_.format == TraceFormat::kTwitter ||
            sample_.HasTwitterRows()) &&
           CountUnpadded(header()) <= kTwitterWidth &&
           std::ranges::all_of(kRoles, [this](Role role) {
             return !Has(role) ||
                    layout_.positions[role] == kTwitterPositions[role];
           });
  }

  void AdoptTwitters() {
    layout_.width = kTwitterWidth;
    for (const Role role : kRoles) {
      if (options_.columns[role].empty()) {
        layout_.positions[role] = kTwitterPositions[role];
      }
    }
    is_twitters_ = true;
  }

  absl::Status Verify() const {
    if (!Has(kKey)) {
      return Refusal(
          "name the column of keys with --key-column, and any of sizes with "
          "--size-column; ",
          ListColumns(),
          sample_.IsSurelyTable()
              ? ""
              : " (if each whole line is one key, use --format keys)");
    }
    for (const Role role : kRoles) {
      const Position position = layout_.positions[role];
      if (position && std::ranges::count(layout_.positions, position) > 1) {
        return Refusal(Name(*position), " was chosen for two purposes");
      }
    }
    // As R saves a table, with row names that the header does not count.
    if (!header().empty() && sample_.rows().size() > 1 &&
        std::ranges::all_of(sample_.rows(), [this](const Fields& row) {
          return CountUnpadded(row) > header().size();
        })) {
      return Refusal("the header has ", header().size(),
                     " fields, but the rows have more; name every column");
    }
    if (UnusedColumns().empty()) return absl::OkStatus();
    const size_t key = *layout_.positions[kKey];
    if (options_.columns[kKey].empty() && key < header().size() &&
        MatchHeading(header()[key], kKey) == Match::kLoose &&
        sample_.IsRowNumber(key)) {
      return Refusal(Name(key),
                     " seems to number the rows; name the column of keys with "
                     "--key-column; ",
                     ListColumns());
    }
    if (Has(kTtl) && !Has(kTime) && options_.columns[kTime].empty()) {
      return Refusal(
          "TTLs need times; name their column with --time-column, or use "
          "--ttl-column none; ",
          ListColumns());
    }
    return absl::OkStatus();
  }

  absl::Status FindUnits() {
    for (const Role role : kRoles) {
      if (!Has(role)) continue;
      const size_t position = *layout_.positions[role];
      std::optional<double> unit;
      if (role == kTime) unit = options_.time_unit_ms;
      if (!unit && position < header().size()) {
        unit = UnitOfHeading(header()[position], role);
      }
      if (unit) {
        layout_.units[role] = *unit;
      } else if (role == kTime && Has(kTtl) &&
                 sample_.MayBeDayNumbers(position)) {
        return Refusal(Name(position),
                       " may count seconds, or days as a spreadsheet does; "
                       "give --time-unit s or d");
      }
    }
    return absl::OkStatus();
  }

  void Describe() {
    std::vector<std::string>& notes = layout_.notes;
    if (layout_.headings > 0) {
      notes.push_back(absl::StrCat("skipped a heading of ", layout_.headings,
                                   layout_.headings == 1 ? " line" : " lines"));
    }
    if (layout_.width == 1 || is_twitters_) return;
    std::vector<std::string> uses;
    for (const Role role : kRoles) {
      if (!Has(role)) continue;
      uses.push_back(absl::StrCat(Name(*layout_.positions[role]), " as the ",
                                  kRoleWords[role].name));
    }
    notes.push_back("read " + absl::StrJoin(uses, ", "));
    if (const auto unused = UnusedColumns(); !unused.empty()) {
      notes.back() += "; left out " + absl::StrJoin(unused, ", ");
    }
    if (!Has(kSize)) {
      notes.push_back(absl::StrCat("with no --size-column, each value has ",
                                   options_.value_size, " bytes"));
    }
    if (Has(kTtl) && !Has(kTime)) {
      notes.emplace_back("with no --time-column, nothing expires");
    }
  }

  const Sample& sample_;
  const TraceOptions& options_;
  Layout layout_;
  bool is_twitters_ = false;
};

// One for each separator that divides the lines, the most convincing first.
std::vector<Sample> Divide(std::span<const std::string> lines,
                           const TraceOptions& options) {
  if (options.separator) return {Sample(lines, *options.separator, options)};
  std::vector<Sample> samples;
  for (const char separator : kSeparators) {
    Sample sample(lines, separator, options);
    if (sample.IsDivided()) samples.push_back(std::move(sample));
  }
  std::ranges::stable_sort(samples, std::greater(), [](const Sample& sample) {
    return std::pair(sample.known_names(), sample.HasTwitterRows());
  });
  return samples;
}

// A table read as keys would have few that repeat, and so a false hit ratio.
absl::StatusOr<Layout> WholeLines(std::span<const Sample> samples) {
  Layout layout;
  if (std::ranges::any_of(samples, &Sample::IsSurelyTable)) {
    return Refusal(
        "it is a table, not a list of keys; leave out --format keys, or use "
        "--separator none if each whole line really is one key");
  }
  if (!std::ranges::all_of(samples, &Sample::IsLikelyKeys)) {
    layout.notes.emplace_back(
        "read each whole line as one key, though it has several fields");
  }
  return layout;
}

}  // namespace

absl::StatusOr<Layout> FindLayout(std::span<const std::string> lines,
                                  const TraceOptions& options) {
  if (lines.empty() || (options.separator == kNoSeparator &&
                        options.format == TraceFormat::kKeys)) {
    return Layout();
  }
  std::vector<Sample> samples = Divide(lines, options);
  if (options.format == TraceFormat::kKeys) return WholeLines(samples);
  if (!options.separator && lines.back().starts_with("{\"")) {
    return Refusal(
        "it is JSON; turn it into CSV, or use --format keys if each whole line "
        "is one key");
  }
  if (options.format == TraceFormat::kAuto && !options.separator &&
      !options.chooses_columns()) {
    std::erase_if(samples, std::mem_fn(&Sample::IsLikelyKeys));
  }
  if (samples.empty()) {
    samples.emplace_back(
        lines, options.format == TraceFormat::kTwitter ? ',' : kNoSeparator,
        options);
  }
  const Sample& best = samples.front();
  if (samples.size() > 1 && samples[1].separator() != kBlanks &&
      best.known_names() == 0 && !best.HasTwitterRows() &&
      options.chooses_columns()) {
    return Refusal("the fields may be separated by ",
                   Quote(std::string(1, best.separator())), " or by ",
                   Quote(std::string(1, samples[1].separator())),
                   "; choose one with --separator");
  }
  return ColumnFinder(best, options).Run();
}

}  // namespace slabcache::tools::replay
