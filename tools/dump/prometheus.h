#ifndef SLABCACHE_TOOLS_DUMP_PROMETHEUS_H_
#define SLABCACHE_TOOLS_DUMP_PROMETHEUS_H_

#include <string>

#include "tools/dump/report.h"

namespace slabcache::tools::dump {

// The summary in Prometheus's text format.
std::string PrometheusText(const Report& report);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_PROMETHEUS_H_
