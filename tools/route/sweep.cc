#include "tools/route/sweep.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "slabcache/routing.h"
#include "tools/common/chart.h"
#include "tools/common/table.h"
#include "tools/common/units.h"

namespace slabcache::tools::route {
namespace {

// Appends the share of each node of one made-up cluster. Returns the largest.
double AppendShares(int cluster, int size, uint32_t virtual_nodes,
                    std::vector<double>& shares) {
  std::vector<std::string> names;
  for (int i = 0; i < size; ++i) {
    names.push_back(absl::StrCat("cache", i, ".cluster", cluster, ".example"));
  }
  const Router router =
      Router::Open(names, {.virtual_nodes = virtual_nodes}).value();
  for (const Node& node : router.nodes()) shares.push_back(node.share);
  return *std::max_element(shares.end() - size, shares.end());
}

double Percentile95(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() * 95 / 100];
}

std::string Ratio(double ratio) { return absl::StrFormat("%.2fx", ratio); }
std::string Percent(double share) { return FormatPercent(share); }

}  // namespace

Sweep::Sweep(int clusters) : clusters_(clusters) {
  for (size_t row = 0; row < kVirtualNodes.size(); ++row) {
    for (size_t column = 0; column < kSizes.size(); ++column) {
      cells_[row][column] = Measure(kVirtualNodes[row], kSizes[column]);
    }
  }
}

Sweep::Cell Sweep::Measure(uint32_t virtual_nodes, int size) const {
  // Any node of a cluster may be the one lost. A ring has no history, so any
  // node of a cluster that is one larger may be the one just added.
  std::vector<double> lost;
  std::vector<double> added;
  double peaks = 0;
  for (int cluster = 0; cluster < clusters_; ++cluster) {
    peaks += AppendShares(cluster, size, virtual_nodes, lost);
    AppendShares(cluster, size + 1, virtual_nodes, added);
  }
  return {.peak_load = peaks / clusters_ * size,
          .kept_after_adding = 1 - Percentile95(std::move(added)),
          .kept_after_losing = 1 - Percentile95(std::move(lost))};
}

std::string Sweep::ToString() const {
  return absl::StrCat(
      "The ring, over ", clusters_, " clusters for each figure.\n",
      Tabulate("Busiest node's load, against an even share (mean)",
               &Cell::peak_load, Ratio, [](double) { return 1.0; }),
      Tabulate("Hits kept after adding a node (1 change in 20 keeps fewer)",
               &Cell::kept_after_adding, Percent,
               [](double size) { return size / (size + 1); }),
      Tabulate("Hits kept after losing a node (1 change in 20 keeps fewer)",
               &Cell::kept_after_losing, Percent,
               [](double size) { return (size - 1) / size; }));
}

std::string Sweep::Tabulate(std::string_view title, double Cell::* figure,
                            std::string (*format)(double),
                            double (*ideal)(double size)) const {
  std::vector<Table::Column> columns = {{"virtual nodes"}};
  std::vector<std::string> even = {"even split"};
  for (const int size : kSizes) {
    columns.push_back({absl::StrCat(size, " nodes")});
    even.push_back(format(ideal(size)));
  }
  Table table(std::move(columns));
  for (size_t row = 0; row < kVirtualNodes.size(); ++row) {
    std::vector<std::string> texts = {absl::StrCat(kVirtualNodes[row])};
    for (const Cell& cell : cells_[row]) texts.push_back(format(cell.*figure));
    table.AddRow(std::move(texts));
  }
  table.AddRow(std::move(even));
  return absl::StrCat("\n", title, "\n", table.ToString());
}

Chart Sweep::ToChart() const {
  Chart chart = {.title = "Balance on the ring",
                 .x = {"Virtual nodes"},
                 .y = {"Busiest node's load above an even share",
                       [](double excess) { return FormatPercent(excess, 0); }},
                 .logarithmic_x = true};
  for (size_t column = 0; column < kSizes.size(); ++column) {
    Chart::Series series = {absl::StrCat(kSizes[column], " nodes")};
    for (size_t row = 0; row < kVirtualNodes.size(); ++row) {
      series.points.push_back({static_cast<double>(kVirtualNodes[row]),
                               cells_[row][column].peak_load - 1});
    }
    chart.series.push_back(std::move(series));
  }
  return chart;
}

}  // namespace slabcache::tools::route
