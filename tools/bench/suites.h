// The benchmark's suites. Each measures, and prints one section of Markdown.
#ifndef TOOLS_BENCH_SUITES_H_
#define TOOLS_BENCH_SUITES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/bench/contestant.h"

namespace slabcache::tools {

// Names from the command line, which may hold the shell's wildcards. None
// selects everything.
struct Selection {
  std::vector<std::string> patterns;

  bool Includes(const std::string& name) const;
};

struct Settings {
  double seconds = 0.2;  // Of one timed run.
  int repetitions = 5;
  Selection workloads;
  Selection caches;
  std::vector<int> threads;  // Empty for each workload's own.
  // These override each workload's own.
  std::optional<uint64_t> keys;
  std::optional<double> skew;
  std::optional<size_t> value_size;
  std::string chart_path;
  std::vector<Entrant> peers;
};

// Throughput against the peers, on the headline workloads.
void RunRace(const Settings& settings);
// The same race over extremes of key size, value size, memory and threads.
void RunWide(const Settings& settings);

}  // namespace slabcache::tools

#endif  // TOOLS_BENCH_SUITES_H_
