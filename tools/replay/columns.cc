#include "tools/replay/columns.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "engine/status_macros.h"
#include "tools/replay/layout_notes.h"

namespace slabcache::tools::replay {
namespace {

using Position = std::optional<size_t>;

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
        return BadTrace("several columns are called ", Quote(choice), "; give ",
                        kRoleTraits[role].option, " a number");
      }
      const auto found = std::ranges::find_if(header(), matches);
      number = found == header().end() ? 0 : found - header().begin() + 1;
    }
    if (number >= 1 && number <= layout_.width) return Position(number - 1);
    return BadTrace("there is no column ", Quote(choice), " for ",
                    kRoleTraits[role].option, "; ", sample_.ListColumns());
  }

  absl::StatusOr<Position> FindByHeading(Role role) const {
    for (const Match match : {Match::kExact, Match::kLoose}) {
      Position found;
      for (size_t i = 0; i < header().size(); ++i) {
        if (layout_.Uses(i) || MatchHeading(header()[i], role) != match)
          continue;
        if (found) {
          return BadTrace("the ", kRoleTraits[role].name, " may be ",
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

  // Only --format twitter can impose that layout on a file that has a header.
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
      return BadTrace(
          "the rows look like Twitter's, but the header has other names; use "
          "--format twitter, or --key-column and --size-column; ",
          sample_.ListColumns());
    }
    if (!Has(kKey)) {
      return BadTrace(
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
        return BadTrace(sample_.Name(*position),
                        " was chosen for two purposes");
      }
    }
    // As R saves a table, with row names that the header does not count.
    if (!header().empty() && sample_.rows().size() > 1 &&
        std::ranges::all_of(sample_.rows(), [this](const Fields& row) {
          return CountUnpadded(row) > header().size();
        })) {
      return BadTrace("the header has ", header().size(),
                      " fields, but the rows have more; name every column");
    }
    if (UnusedColumns(layout_, sample_).empty()) return absl::OkStatus();
    const size_t key = *layout_.positions[kKey];
    if (options_.columns[kKey].empty() && key < header().size() &&
        MatchHeading(header()[key], kKey) == Match::kLoose &&
        sample_.IsRowNumber(key)) {
      return BadTrace(sample_.Name(key),
                      " seems to number the rows; name the column of keys with "
                      "--key-column; ",
                      sample_.ListColumns());
    }
    if (Has(kTtl) && !Has(kTime) && options_.columns[kTime].empty()) {
      return BadTrace(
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
        return BadTrace(sample_.Name(position),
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

}  // namespace

absl::StatusOr<Layout> FindColumns(const Sample& sample,
                                   const TraceOptions& options) {
  return ColumnFinder(sample, options).Run();
}

}  // namespace slabcache::tools::replay
