// All that the summary says, for any of its formats to present.
#ifndef SLABCACHE_TOOLS_DUMP_REPORT_H_
#define SLABCACHE_TOOLS_DUMP_REPORT_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/inspection/inspector.h"
#include "engine/metrics/prometheus.h"
#include "tools/dump/advice.h"
#include "tools/dump/survey.h"

namespace slabcache::tools::dump {

// How far the counters have moved since an earlier survey.
struct Change {
  double PerSecond(uint64_t count) const { return count / seconds; }

  double seconds;
  uint64_t misses;
  Usage total;
  std::vector<Usage> classes;  // One for each of the later survey's.
};

Change Compare(const Survey& earlier, const Survey& later,
               std::chrono::duration<double> between);

struct Report {
  // Why items are evicted or refused, if they are, and what would help.
  std::string Diagnosis() const;
  // The advice as a sentence, if there is any.
  std::string Recommendation() const;
  // It holds a view of the path.
  metrics::Metrics ToMetrics() const;

  std::string path;
  Survey survey;
  inspection::Recoveries recoveries;
  std::optional<uint64_t> flush_in_ms;
  std::optional<Advice> advice = {};
  std::optional<Change> change = {};
};

std::string_view ConditionName(inspection::Condition condition);

// The settings as one would type them.
std::string FormatOptions(const inspection::Settings& settings);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_REPORT_H_
