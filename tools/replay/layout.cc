#include "tools/replay/layout.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/status_macros.h"
#include "tools/replay/layout_notes.h"
#include "tools/replay/sample.h"

namespace slabcache::tools::replay {
namespace {

using Position = std::optional<size_t>;

constexpr char kSeparators[] = {'\t', ',', ';', '|', kBlanks};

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
    layout_ = {sample_.separator(), sample_.preamble_lines(), sample_.width()};
    for (const Role role : kRoles) {
      SLABCACHE_ASSIGN_OR_RETURN(layout_.positions[role], FindChosen(role));
    }
    for (const Role role : kRoles) {
      if (!options_.columns[role].empty()) continue;
      SLABCACHE_ASSIGN_OR_RETURN(layout_.positions[role], FindByHeading(role));
    }
    if (ImpliesTwitterLayout()) UseTwitterLayout();
    if (!Has(kOperation) && options_.columns[kOperation].empty())
      FindOperations();
    if (layout_.width == 1 && !Has(kKey)) layout_.positions[kKey] = 0;
    layout_.is_twitter =
        layout_.width == kTwitterWidth &&
        std::ranges::all_of(kRoles, [this](Role role) {
          return layout_.positions[role] == kRoleTraits[role].twitter_position;
        });
    SLABCACHE_RETURN_IF_ERROR(Verify());
    const bool ignores_ttls = Has(kTtl) && !Has(kTime);
    // Time serves only to expire items, so without TTLs it may take any form.
    if (!Has(kTtl) || !Has(kTime)) {
      layout_.positions[kTime] = layout_.positions[kTtl] = std::nullopt;
    }
    SLABCACHE_RETURN_IF_ERROR(FindUnits());
    layout_.notes = DescribeLayout(layout_, sample_, options_);
    if (ignores_ttls)
      layout_.notes.emplace_back("with no --time-column, nothing expires");
    return std::move(layout_);
  }

 private:
  const Fields& header() const { return sample_.header(); }
  bool Has(Role role) const { return layout_.Has(role); }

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
                       kRoleTraits[role].option, " a number");
      }
      const auto found = std::ranges::find_if(header(), matches);
      number = found == header().end() ? 0 : found - header().begin() + 1;
    }
    if (number >= 1 && number <= layout_.width) return Position(number - 1);
    return Refusal("there is no column ", Quote(choice), " for ",
                   kRoleTraits[role].option, "; ", sample_.ListColumns());
  }

  absl::StatusOr<Position> FindByHeading(Role role) const {
    for (const Match match : {Match::kExact, Match::kLoose}) {
      Position found;
      for (size_t i = 0; i < header().size(); ++i) {
        if (layout_.Uses(i) || MatchHeading(header()[i], role) != match)
          continue;
        if (found) {
          return Refusal("the ", kRoleTraits[role].name, " may be ",
                         sample_.Name(*found), " or ", sample_.Name(i),
                         "; choose one with ", kRoleTraits[role].option);
        }
        found = i;
      }
      if (found) return found;
    }
    return Position();
  }

  // For a column of operations under any heading, or none.
  void FindOperations() {
    for (size_t position = 0; position < layout_.width; ++position) {
      if (layout_.Uses(position) || !sample_.HasMixedOperations(position))
        continue;
      layout_.positions[kOperation] = position;
      return;
    }
  }

  // Whether each column that has a role so far is where Twitter has it.
  bool AgreesWithTwitter() const {
    return std::ranges::all_of(kRoles, [this](Role role) {
      return !Has(role) ||
             layout_.positions[role] == kRoleTraits[role].twitter_position;
    });
  }

  // A header speaks for itself, unless the user says that it is Twitter's.
  bool ImpliesTwitterLayout() const {
    if (options_.format == TraceFormat::kTwitter)
      return !Has(kKey) || AgreesWithTwitter();
    return options_.format == TraceFormat::kAuto && header().empty() &&
           sample_.HasTwitterRows() && AgreesWithTwitter();
  }

  void UseTwitterLayout() {
    layout_.width = kTwitterWidth;
    for (const Role role : kRoles) {
      if (options_.columns[role].empty())
        layout_.positions[role] = kRoleTraits[role].twitter_position;
    }
  }

  absl::Status Verify() const {
    if (options_.format == TraceFormat::kAuto && !options_.chooses_columns() &&
        (!Has(kKey) || (Has(kTtl) && !Has(kSize))) &&
        layout_.width == kTwitterWidth && sample_.HasTwitterRows() &&
        AgreesWithTwitter()) {
      return Refusal(
          "the rows look like Twitter's, but the header has other names; use "
          "--format twitter, or --key-column and --size-column; ",
          sample_.ListColumns());
    }
    if (!Has(kKey)) {
      return Refusal(
          "name the column of keys with --key-column, and any of sizes with "
          "--size-column; ",
          sample_.ListColumns(),
          sample_.IsSurelyTable()
              ? ""
              : " (if each whole line is one key, use --format keys)");
    }
    for (const Role role : kRoles) {
      const Position position = layout_.positions[role];
      if (position && std::ranges::count(layout_.positions, position) > 1) {
        return Refusal(sample_.Name(*position), " was chosen for two purposes");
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
    if (UnusedColumns(layout_, sample_).empty()) return absl::OkStatus();
    const size_t key = *layout_.positions[kKey];
    if (options_.columns[kKey].empty() && key < header().size() &&
        MatchHeading(header()[key], kKey) == Match::kLoose &&
        sample_.IsRowNumber(key)) {
      return Refusal(sample_.Name(key),
                     " seems to number the rows; name the column of keys with "
                     "--key-column; ",
                     sample_.ListColumns());
    }
    if (Has(kTtl) && !Has(kTime) && options_.columns[kTime].empty()) {
      return Refusal(
          "TTLs need times; name their column with --time-column, or use "
          "--ttl-column none; ",
          sample_.ListColumns());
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
      layout_.units[role] = unit.value_or(kRoleTraits[role].default_unit);
      if (!unit && role == kTime && sample_.MayBeDayNumbers(position)) {
        return Refusal(sample_.Name(position),
                       " may count seconds, or days as a spreadsheet does; "
                       "give --time-unit s or d");
      }
    }
    return absl::OkStatus();
  }

  const Sample& sample_;
  const TraceOptions& options_;
  Layout layout_;
};

// One for each separator that divides the lines, the most convincing first.
std::vector<Sample> Divide(std::span<const std::string> lines,
                           const TraceOptions& options) {
  if (options.separator) return {Sample(lines, *options.separator, options)};
  auto evidence = [](const Sample& sample) {
    return std::pair(sample.known_names(), sample.HasTwitterRows());
  };
  std::vector<Sample> samples;
  for (const char separator : kSeparators) {
    Sample sample(lines, separator, options);
    if (!sample.IsDivided()) continue;
    const auto place = std::ranges::upper_bound(samples, evidence(sample),
                                                std::greater(), evidence);
    samples.insert(place, std::move(sample));
  }
  return samples;
}

// Reads each line as one key. `column` is the lines as a table of one column,
// or null if not even a header is to be looked for.
Layout WholeLines(const Sample* column, std::span<const Sample> samples,
                  const TraceOptions& options) {
  Layout layout = {.is_verbatim = column == nullptr};
  layout.positions[kKey] = 0;
  if (column != nullptr) {
    layout.preamble_lines = column->preamble_lines();
    layout.notes = DescribeLayout(layout, *column, options);
  }
  if (!std::ranges::all_of(samples, &Sample::HasFixedStart)) {
    layout.notes.emplace_back(
        "read each whole line as one key, though it has several fields");
  }
  return layout;
}

}  // namespace

absl::StatusOr<Layout> FindLayout(std::span<const std::string> lines,
                                  const TraceOptions& options) {
  if (lines.empty() ||
      (options.separator == kNoSeparator && !options.chooses_columns())) {
    return WholeLines(nullptr, {}, options);
  }
  std::vector<Sample> samples = Divide(lines, options);
  // A table read as keys would have few that repeat, and so a false hit ratio.
  const bool is_table = std::ranges::any_of(samples, &Sample::IsSurelyTable);
  if (options.format == TraceFormat::kKeys) {
    if (!is_table) return WholeLines(nullptr, samples, options);
    return Refusal(
        "it is a table, not a list of keys; leave out --format keys, or use "
        "--separator none if each whole line really is one key");
  }
  if (!options.separator && lines.back().starts_with("{\"")) {
    return Refusal(
        "it is JSON; turn it into CSV, or use --format keys if each whole line "
        "is one key");
  }
  const Sample column(lines, kNoSeparator, options);
  if (options.format == TraceFormat::kAuto && !options.separator &&
      !options.chooses_columns()) {
    if ((!column.header().empty() && !is_table) ||
        std::ranges::all_of(samples, &Sample::IsLikelyKeys)) {
      return WholeLines(&column, samples, options);
    }
    std::erase_if(samples, std::mem_fn(&Sample::IsLikelyKeys));
  }
  if (samples.empty()) {
    samples.push_back(options.format == TraceFormat::kTwitter
                          ? Sample(lines, ',', options)
                          : column);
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
