#ifndef SLABCACHE_TOOLS_BENCH_HEAT_H_
#define SLABCACHE_TOOLS_BENCH_HEAT_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/bench/driver.h"
#include "tools/bench/suites.h"
#include "tools/bench/timing.h"
#include "tools/bench/workload.h"

namespace slabcache::tools {

inline constexpr std::string_view kDefaultMode = "slabcache";
inline constexpr std::string_view kLruMode = "slabcache-lru";
inline constexpr std::string_view kBatchMode = "slabcache-batch";

// A workload, and how it is raced.
struct Event {
  Workload workload;
  std::vector<int> threads = {1, 2};
  bool with_batches = false;
};

struct Score {
  std::string name;
  bool is_peer = false;
  bool is_lru = false;
  Samples rates;  // In millions of requests a second.
  Tally total;
};

// The outcome of one workload on one number of threads.
struct Heat {
  Workload workload;
  int threads;
  std::vector<Score> scores;
  Samples handovers;  // Only on two threads, before each run.

  // These give nothing where a cache was not selected.
  const Score* Find(std::string_view name) const;
  // `name`'s median over the best median of any peer, or of any LRU peer.
  std::optional<double> Lead(std::string_view name,
                             bool lru_only = false) const;
};

std::string DescribeThreads(int threads);

// Runs the selected events. All of a workload's caches are filled first and
// then take turns, so that a drift in the machine's speed falls on all alike.
std::vector<Heat> RunHeats(std::vector<Event> events, const Settings& settings);

// The workloads, the rates, and the hit ratios where any request missed.
void PrintHeats(const std::vector<Heat>& heats, const Settings& settings);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_HEAT_H_
