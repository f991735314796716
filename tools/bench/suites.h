// The benchmark's suites. Each measures, and prints one section of Markdown.
#ifndef SLABCACHE_TOOLS_BENCH_SUITES_H_
#define SLABCACHE_TOOLS_BENCH_SUITES_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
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
  std::filesystem::path traces;
  std::filesystem::path scratch;  // A folder that goes when the run ends.
  std::vector<Entrant> peers;
};

void RunRace(const Settings& settings);
void RunWide(const Settings& settings);
void RunOperations(const Settings& settings);
void RunSizes(const Settings& settings);
void RunLatency(const Settings& settings);
void RunCapacity(const Settings& settings);
void RunPayload(const Settings& settings);
void RunMisses(const Settings& settings);
void RunSizedMisses(const Settings& settings);
void RunSmallCache(const Settings& settings);
void RunManyThreads(const Settings& settings);
void RunSharing(const Settings& settings);
void RunEvents(const Settings& settings);
void RunRestart(const Settings& settings);
void RunUpkeep(const Settings& settings);
void RunLargeValues(const Settings& settings);
void RunDump(const Settings& settings);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_SUITES_H_
