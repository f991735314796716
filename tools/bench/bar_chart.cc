#include "tools/bench/bar_chart.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/common/svg.h"

namespace slabcache::tools {
namespace {

// In pixels.
constexpr int kMargin = 24;
constexpr int kTop = 96;
constexpr int kNamesEnd = 226;
constexpr int kColumnWidth = 300;
constexpr int kLongestBar = 200;
constexpr int kBarPitch = 15;
constexpr int kRowGap = 18;

constexpr char kStrong[] = "font-weight='600' fill='#1f2328'";

std::vector<const Score*> Bars(const Heat& heat) {
  std::vector<const Score*> bars;
  for (const Score& score : heat.scores) {
    if (score.is_peer || score.name == kDefaultMode) bars.push_back(&score);
  }
  return bars;
}

std::string DrawBars(const Heat& heat, int left, int top, double highest) {
  std::string svg;
  for (const Score* score : Bars(heat)) {
    const double rate = score->rates.median();
    const double length = kLongestBar * rate / highest;
    absl::StrAppendFormat(
        &svg, "<rect x='%d' y='%d' width='%.1f' height='12' fill='%s'/>\n",
        left, top, length, score->is_peer ? "#afb8c1" : "#0072b2");
    std::string label = absl::StrFormat("%.1f", rate);
    if (const auto lead = heat.Lead(score->name); lead && !score->is_peer) {
      absl::StrAppendFormat(&label, " (%.1f×)", *lead);
    }
    svg += SvgText(left + length + 5, top + 10, score->is_peer ? "" : kStrong,
                   label);
    top += kBarPitch;
  }
  return svg;
}

}  // namespace

std::string RenderBarChart(const std::vector<Heat>& heats) {
  constexpr char kTitle[] = "Millions of requests a second";
  std::string body =
      SvgText(kMargin, 34, absl::StrCat(kStrong, " font-size='16'"), kTitle) +
      SvgText(kMargin, 54, "",
              "Each workload has its own scale. In brackets: "
              "slabcache against the best peer.");
  std::map<std::string, double> highest;
  std::map<int, int> lefts;  // By the number of threads.
  for (const Heat& heat : heats) {
    double& row_highest = highest[heat.workload.name];
    for (const Score* score : Bars(heat)) {
      row_highest = std::max(row_highest, score->rates.median());
    }
    const int left = kNamesEnd + 10 + kColumnWidth * lefts.size();
    if (lefts.emplace(heat.threads, left).second) {
      body += SvgText(left, kTop - 14, kStrong, DescribeThreads(heat.threads));
    }
  }
  int top = 0, bottom = kTop;
  std::string_view row;
  for (const Heat& heat : heats) {
    if (heat.workload.name != row) {
      row = heat.workload.name;
      top = bottom;
      body += SvgText(kMargin, top + 10, kStrong, row);
      for (const Score* score : Bars(heat)) {
        body +=
            SvgText(kNamesEnd, bottom + 10, "text-anchor='end'", score->name);
        bottom += kBarPitch;
      }
      bottom += kRowGap;
    }
    body +=
        DrawBars(heat, lefts[heat.threads], top, highest[heat.workload.name]);
  }
  return SvgImage(kNamesEnd + kColumnWidth * lefts.size() + kMargin, bottom,
                  kTitle, body);
}

}  // namespace slabcache::tools
