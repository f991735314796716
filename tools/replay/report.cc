#include "tools/replay/report.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"
#include "tools/common/chart.h"
#include "tools/common/table.h"
#include "tools/common/units.h"

namespace slabcache::tools::replay {

std::string ScoresAsText(std::span<const Score> scores) {
  Table table({{"policy", Table::kLeft},
               {"memory"},
               {"hit ratio"},
               {"hits"},
               {"evictions"},
               {"refused"},
               {"items"},
               {"requests/s"}});
  for (const Score& score : scores) {
    std::string hit_ratio = FormatPercent(score.hit_ratio(), 2);
    if (score.is_uncertain()) {
      absl::StrAppend(&hit_ratio, " (", FormatPercent(score.least_hit_ratio()),
                      " to ", FormatPercent(score.greatest_hit_ratio()), ")");
    }
    table.AddRow({EvictionName(score.eviction), FormatBytes(score.memory_limit),
                  hit_ratio, FormatCount(score.hits),
                  FormatCount(score.evictions), FormatCount(score.refused),
                  FormatCount(score.items),
                  FormatCount(std::llround(score.requests_per_second()))});
  }
  return absl::StrCat(FormatCount(scores.front().requests), " requests, ",
                      FormatCount(scores.front().reads), " of them reads\n\n",
                      table.ToString());
}

std::string ScoresAsJson(std::span<const Score> scores) {
  using Json = nlohmann::ordered_json;
  Json runs = Json::array();
  for (const Score& score : scores) {
    runs.push_back({{"policy", EvictionName(score.eviction)},
                    {"memory_limit", score.memory_limit},
                    {"requests", score.requests},
                    {"reads", score.reads},
                    {"hits", score.hits},
                    {"hit_ratio", score.hit_ratio()},
                    {"evictions", score.evictions},
                    {"refused", score.refused},
                    {"items", score.items},
                    {"seconds", score.elapsed.count()},
                    {"requests_per_second", score.requests_per_second()}});
    if (!score.is_uncertain()) continue;
    runs.back()["hit_ratio_range"] = {score.least_hit_ratio(),
                                      score.greatest_hit_ratio()};
  }
  const Json report = runs.size() == 1 ? runs[0] : Json{{"runs", runs}};
  return report.dump(2) + "\n";
}

std::string ScoresAsSvg(std::span<const Score> scores) {
  Chart chart = {
      .title = absl::StrCat("Hit ratio over ",
                            FormatCount(scores.front().reads), " reads"),
      .x = {"Memory limit",
            [](double bytes) { return FormatBytes(std::llround(bytes)); }},
      .y = {"Hit ratio",
            [](double percent) { return absl::StrCat(percent, "%"); }},
      .logarithmic_x = true};
  for (const Score& score : scores) {
    const char* policy = EvictionName(score.eviction);
    if (chart.series.empty() || chart.series.back().name != policy) {
      chart.series.push_back({policy});
    }
    Chart::Series& series = chart.series.back();
    const auto limit = static_cast<double>(score.memory_limit);
    series.points.push_back({limit, 100 * score.hit_ratio()});
    if (score.is_uncertain()) {
      series.ranges.push_back({limit, 100 * score.least_hit_ratio(),
                               100 * score.greatest_hit_ratio()});
    }
  }
  return RenderSvg(chart);
}

}  // namespace slabcache::tools::replay
