#include "tools/common/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/common/escape.h"
#include "tools/common/svg.h"

namespace slabcache::tools {
namespace {

// The image, and the plot within it, in pixels.
constexpr double kWidth = 800;
constexpr double kHeight = 440;
constexpr double kLeft = 80;
constexpr double kRight = 640;
constexpr double kTop = 64;
constexpr double kBottom = 376;
constexpr double kNearestLabels = 52;

// Okabe and Ito's palette, which colour-blind readers can tell apart.
constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                 "#e69f00", "#56b4e9", "#333333"};

// Places values between two pixels. The first and last ticks are its ends.
struct Scale {
  std::vector<double> ticks;
  bool logarithmic;
  double first_pixel;
  double last_pixel;

  double Pixel(double value) const {
    auto warp = [this](double x) { return logarithmic ? std::log(x) : x; };
    const double low = warp(ticks.front());
    const double span = warp(ticks.back()) - low;
    return std::lerp(first_pixel, last_pixel,
                     span > 0 ? (warp(value) - low) / span : 0.5);
  }
};

// From zero to `highest` or just past it, in steps of 1, 2 or 5 times a power
// of ten.
std::vector<double> RoundTicks(double highest) {
  constexpr double kMostSteps = 7;
  if (highest <= 0) highest = 1;
  const double least_step = highest / kMostSteps;
  const double power = std::pow(10, std::floor(std::log10(least_step)));
  double step = 10 * power;
  for (const double multiple : {5, 2, 1}) {
    if (multiple * power >= least_step) step = multiple * power;
  }
  std::vector<double> ticks = {0};
  while (ticks.back() < highest) {
    ticks.push_back(step * static_cast<double>(ticks.size()));
  }
  return ticks;
}

std::string Label(const Chart::Axis& axis, double value) {
  return axis.format ? axis.format(value) : absl::StrCat(value);
}

void AddAxes(std::string& svg, const Chart& chart, const Scale& x,
             const Scale& y) {
  for (const double tick : y.ticks) {
    absl::StrAppendFormat(&svg, "<path d='M%g %.1fH%g' stroke='%s'/>\n", kLeft,
                          y.Pixel(tick), kRight,
                          tick == 0 ? "#8c959f" : "#e6e9ed");
    svg += SvgText(kLeft - 10, y.Pixel(tick) + 4, "text-anchor='end'",
                   Label(chart.y, tick));
  }
  double labelled = -kNearestLabels;
  for (const double tick : x.ticks) {
    if (x.Pixel(tick) - labelled < kNearestLabels) continue;
    labelled = x.Pixel(tick);
    absl::StrAppendFormat(&svg, "<path d='M%.1f %gv5' stroke='#8c959f'/>\n",
                          labelled, kBottom);
    svg += SvgText(labelled, kBottom + 21, "text-anchor='middle'",
                   Label(chart.x, tick));
  }
  svg += SvgText((kLeft + kRight) / 2, kBottom + 46, "text-anchor='middle'",
                 chart.x.title);
  svg += SvgText(-(kTop + kBottom) / 2, 24,
                 "text-anchor='middle' transform='rotate(-90)'", chart.y.title);
}

void AddSeries(std::string& svg, const Chart& chart, size_t index,
               const Scale& x, const Scale& y) {
  const Chart::Series& series = chart.series[index];
  std::string line;
  std::string markers;
  for (const Chart::Point& point : series.points) {
    absl::StrAppendFormat(&line, "%.1f,%.1f ", x.Pixel(point.x),
                          y.Pixel(point.y));
    absl::StrAppendFormat(
        &markers,
        "<circle cx='%.1f' cy='%.1f' r='2'><title>%s</title></circle>",
        x.Pixel(point.x), y.Pixel(point.y),
        EscapeForMarkup(absl::StrCat(series.name, ", ", Label(chart.x, point.x),
                                     ": ", Label(chart.y, point.y))));
  }
  for (const auto& [at, low, high] : series.ranges) {
    absl::StrAppendFormat(
        &markers,
        "<path d='M%.1f %.1fh10m-5 0V%.1fm-5 0h10'><title>%s</title></path>",
        x.Pixel(at) - 5, y.Pixel(low), y.Pixel(high),
        EscapeForMarkup(absl::StrCat(series.name, ", ", Label(chart.x, at),
                                     ": ", Label(chart.y, low), " to ",
                                     Label(chart.y, high))));
  }
  const double legend_y = kTop + 22 * static_cast<double>(index);
  const char* colour = kColours[index % kColours.size()];
  absl::StrAppendFormat(
      &svg,
      "<g stroke='%s' fill='%s' stroke-width='2' stroke-linejoin='round'>"
      "<polyline fill='none' points='%s'/>%s<path d='M%g %gh18'/></g>\n",
      colour, colour, line, markers, kRight + 24, legend_y);
  svg += SvgText(kRight + 50, legend_y + 4, "fill='#1f2328'", series.name);
}

}  // namespace

std::string RenderSvg(const Chart& chart) {
  std::set<double> x_values;
  double highest_y = 0;
  for (const Chart::Series& series : chart.series) {
    for (const Chart::Point& point : series.points) {
      x_values.insert(point.x);
      highest_y = std::max(highest_y, point.y);
    }
    for (const Chart::Range& range : series.ranges)
      highest_y = std::max(highest_y, range.high);
  }
  if (x_values.empty()) x_values.insert(1);
  const Scale x = {chart.logarithmic_x
                       ? std::vector<double>(x_values.begin(), x_values.end())
                       : RoundTicks(*x_values.rbegin()),
                   chart.logarithmic_x, kLeft, kRight};
  const Scale y = {RoundTicks(highest_y), false, kBottom, kTop};

  std::string svg =
      SvgText(kLeft, 36, "font-size='16' font-weight='600' fill='#1f2328'",
              chart.title);
  AddAxes(svg, chart, x, y);
  for (size_t index = 0; index < chart.series.size(); ++index) {
    AddSeries(svg, chart, index, x, y);
  }
  return SvgImage(kWidth, kHeight, chart.title, svg);
}

}  // namespace slabcache::tools
