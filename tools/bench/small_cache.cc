// Whether the smallest cache holds a working set that fits it, when the sizes
// are spread over many classes.
#include <algorithm>
#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"
#include "tools/bench/report.h"
#include "tools/bench/sized_replay.h"
#include "tools/bench/suites.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

constexpr uint64_t kLimit = kMiB;
constexpr double kWorkingSetShare = 0.7;
constexpr double kSmallestValue = 20;
constexpr double kLargestValue = 20'000;
constexpr size_t kRequestsPerPass = 200'000;

SizedTrace DrawWorkingSet(std::mt19937_64& random) {
  std::uniform_real_distribution<double> exponent(std::log(kSmallestValue),
                                                  std::log(kLargestValue));
  SizedTrace trace;
  for (uint64_t bytes = 0; bytes < kWorkingSetShare * kLimit; ++trace.keys) {
    trace.value_sizes.push_back(std::lround(std::exp(exponent(random))));
    bytes += SizedTrace::kKeySize + trace.value_sizes.back();
  }
  return trace;
}

// Makes one pass of uniform reads, and returns the share that hit.
double ReadAtRandom(SizedTrace& trace, Slabcache& cache,
                    std::mt19937_64& random) {
  trace.requests.resize(kRequestsPerPass);
  for (uint32_t& key : trace.requests) key = random() % trace.keys;
  return 1 - 1.0 * Replay(trace, cache).requests / kRequestsPerPass;
}

}  // namespace

void RunSmallCache(const Settings& settings) {
  std::vector<Row> rows = {{"Seed", "Keys", "Items held", "Hits"}};
  double worst = 1;
  for (int seed = 1; seed <= settings.repetitions; ++seed) {
    std::mt19937_64 random(seed);
    SizedTrace trace = DrawWorkingSet(random);
    Slabcache cache({.memory_limit = kLimit});
    ReadAtRandom(trace, cache, random);  // To settle.
    const double hits = ReadAtRandom(trace, cache, random);
    worst = std::min(worst, hits);
    rows.push_back({absl::StrCat(seed), FormatCount(trace.keys),
                    FormatCount(cache.Stat("curr_items")),
                    FormatPercent(hits)});
  }
  PrintHeading("A small cache");
  PrintParagraph(absl::StrCat(
      "Uniform cache-aside reads in a cache of ", FormatBytes(kLimit),
      ", once it has settled. Keys and values add up to ",
      FormatPercent(kWorkingSetShare, 0), " of it, and values are log-uniform ",
      "from ", FormatCount(kSmallestValue), " to ", FormatCount(kLargestValue),
      " B."));
  PrintTable(rows);
  Targets targets;
  targets.AtLeast("Hits, in percent: worst seed", 100 * worst, 90, 1);
  targets.Print();
}

}  // namespace slabcache::tools
