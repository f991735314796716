#include "tools/route/report.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "slabcache/routing.h"
#include "slabcache/status.h"
#include "tools/common/command.h"
#include "tools/common/counts.h"
#include "tools/common/table.h"
#include "tools/common/units.h"

namespace slabcache::tools::route {
namespace {

// The list of nodes once the change is made.
absl::StatusOr<std::vector<std::string>> Apply(const Change& change) {
  // Routers put the names in one form, whatever the scheme.
  const Result<Router> before = Router::Open(change.nodes, {Scheme::kModulo});
  if (!before) return ToStatus(before.status());
  std::vector<Node> kept(before->nodes().begin(), before->nodes().end());
  if (!change.removed.empty()) {
    const Result<Router> gone = Router::Open(change.removed, {Scheme::kModulo});
    if (!gone) return ToStatus(gone.status());
    for (const Node& node : gone->nodes()) {
      const auto same = [&node](const Node& other) {
        return absl::EqualsIgnoreCase(node.name, other.name);
      };
      if (std::erase_if(kept, same) == 0) {
        return absl::InvalidArgumentError(
            absl::StrCat("cannot remove ", node.name, ": not in --nodes"));
      }
    }
  }
  std::vector<std::string> after;
  for (const Node& node : kept) after.push_back(change.nodes[node.index]);
  after.insert(after.end(), change.added.begin(), change.added.end());
  if (after.empty()) {
    return absl::InvalidArgumentError("the change would leave no nodes");
  }
  return after;
}

}  // namespace

absl::StatusOr<Report> Report::Open(const Change& change,
                                    const std::vector<NamedScheme>& schemes) {
  const absl::StatusOr<std::vector<std::string>> changed = Apply(change);
  if (!changed.ok()) return changed.status();
  Report report;
  for (const auto& [name, options] : schemes) {
    Result<Router> before = Router::Open(change.nodes, options);
    if (!before) return ToStatus(before.status());
    report.tallies_.push_back({name, {std::move(*before)}});
    if (*changed == change.nodes) continue;
    Result<Router> after = Router::Open(*changed, options);
    if (!after) return ToStatus(after.status());
    report.tallies_.back().after = Side{std::move(*after)};
  }
  report.ListRows();
  return report;
}

void Report::ListRows() {
  std::map<std::string, size_t> row_of;
  const auto list = [&](Side& side, uint32_t Row::* weight) {
    for (const Node& node : side.router.nodes()) {
      const auto [entry, is_new] =
          row_of.emplace(absl::AsciiStrToLower(node.name), rows_.size());
      if (is_new) rows_.push_back({std::string(node.name)});
      rows_[entry->second].*weight = node.weight;
      side.rows.push_back(entry->second);
    }
    side.keys.resize(rows_.size());
  };
  for (Tally& tally : tallies_) {
    list(tally.before, &Row::weight_before);
    if (tally.after) list(*tally.after, &Row::weight_after);
  }
}

size_t Report::Side::Count(std::string_view key) {
  const size_t row = rows[router.Route(key).index];
  ++keys[row];
  return row;
}

void Report::Count(std::string_view key) {
  ++keys_;
  for (Tally& tally : tallies_) {
    const size_t from = tally.before.Count(key);
    const size_t to = tally.after ? tally.after->Count(key) : from;
    if (from == to) continue;
    ++tally.moved;
    if (!rows_[from].changed() && !rows_[to].changed()) {
      ++tally.moved_needlessly;
    }
  }
}

std::string Report::ToString() const {
  return absl::StrCat("Share of ", FormatCount(keys_), " keys\n", Shares(),
                      tallies_.front().after ? "\n" + Moves() : "");
}

std::string Report::Shares() const {
  const bool has_change = tallies_.front().after.has_value();
  std::vector<Table::Column> columns = {{"node", Table::kLeft}, {"weight"}};
  for (const Tally& tally : tallies_) {
    columns.push_back({tally.scheme});
    if (has_change) columns.push_back({"after"});
  }
  Table table(std::move(columns));
  for (size_t i = 0; i < rows_.size(); ++i) {
    const Row& row = rows_[i];
    std::vector<std::string> cells = {row.name,
                                      absl::StrCat(row.weight_before)};
    if (has_change && row.changed()) {
      absl::StrAppend(&cells.back(), " -> ", row.weight_after);
    }
    for (const Tally& tally : tallies_) {
      cells.push_back(row.weight_before == 0 ? "-"
                                             : Percent(tally.before.keys[i]));
      if (!has_change) continue;
      cells.push_back(row.weight_after == 0 ? "-"
                                            : Percent(tally.after->keys[i]));
    }
    table.AddRow(std::move(cells));
  }
  return table.ToString();
}

std::string Report::Moves() const {
  Table table({{"scheme", Table::kLeft},
               {"keys moved"},
               {"between unchanged nodes"},
               {"hits kept"}});
  for (const Tally& tally : tallies_) {
    table.AddRow({tally.scheme, Percent(tally.moved),
                  Percent(tally.moved_needlessly),
                  Percent(keys_ - tally.moved)});
  }
  return table.ToString();
}

std::string Report::Percent(uint64_t keys) const {
  return FormatPercent(Share(keys, keys_));
}

}  // namespace slabcache::tools::route
