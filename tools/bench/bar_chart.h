#ifndef SLABCACHE_TOOLS_BENCH_BAR_CHART_H_
#define SLABCACHE_TOOLS_BENCH_BAR_CHART_H_

#include <string>
#include <vector>

#include "tools/bench/heat.h"

namespace slabcache::tools {

// An SVG image of slabcache beside its peers: a row for each workload, and a
// column for each number of threads. Each row has its own scale, from zero.
std::string RenderBarChart(const std::vector<Heat>& heats);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_BAR_CHART_H_
