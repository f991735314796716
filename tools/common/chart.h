#ifndef SLABCACHE_TOOLS_COMMON_CHART_H_
#define SLABCACHE_TOOLS_COMMON_CHART_H_

#include <functional>
#include <string>
#include <vector>

namespace slabcache::tools {

// A line chart with a legend. The y axis starts at zero.
struct Chart {
  struct Point {
    double x;
    double y;
  };
  // A value that is known only to lie between two others. It is drawn as a bar.
  struct Range {
    double x;
    double low;
    double high;
  };
  struct Series {
    std::string name;
    std::vector<Point> points;  // Finite, not negative, by rising x.
    std::vector<Range> ranges = {};
  };
  struct Axis {
    std::string title;
    // Labels a value. Left empty, it gives the plain number.
    std::function<std::string(double)> format = {};
  };

  std::string title;
  Axis x;
  Axis y;
  // Needs every x above zero. Ticks then stand at the points' own x values.
  bool logarithmic_x = false;
  std::vector<Series> series;
};

// A self-contained SVG image, which can also stand inside an HTML page.
std::string RenderSvg(const Chart& chart);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_CHART_H_
