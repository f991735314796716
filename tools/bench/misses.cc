// The eviction policy against exact LRU, on real traces.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/filler.h"
#include "tools/bench/report.h"
#include "tools/bench/suites.h"
#include "tools/bench/timing.h"
#include "tools/bench/trace.h"
#include "tools/bench/trace_files.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

// With fewer, 3% of the keys would be a handful of items.
constexpr uint32_t kFewestKeys = 2000;

// The limit at which about `items` of this value fit.
uint64_t LimitFor(uint64_t items, std::string_view value) {
  uint64_t limit = items * value.size();
  for (int attempt = 0; attempt < 3; ++attempt) {
    Slabcache cache({.memory_limit = std::max(limit, kMiB)});
    Filler(cache).Write(value, 2 * items);
    limit = std::max(limit, kMiB) * items / cache.Stat("curr_items");
  }
  return std::max(limit, kMiB);
}

struct Replay {
  uint64_t misses = 0;
  uint64_t most_items = 0;
};

Replay ReplayAt(const Trace& trace, uint64_t items) {
  constexpr size_t kRequestsPerCount = 1024;
  // The fewer the items, the larger they are, to stay above the least limit.
  std::string value(std::max<uint64_t>(100, 2 * kMiB / items), 'v');
  Slabcache cache({.memory_limit = LimitFor(items, value)});
  Replay replay;
  char text[Filler::kKeySize];
  const std::string_view key(text, sizeof text);
  slabcache_item item;
  for (size_t i = 0; i < trace.requests.size(); ++i) {
    WriteKey(trace.requests[i], sizeof text, text);
    if (cache.Get(key, value, item) != SLABCACHE_OK) {
      ++replay.misses;
      RequireOk(cache.Set(key, value, kTtlMs));
    }
    if (i % kRequestsPerCount == 0) {
      replay.most_items = std::max(replay.most_items, cache.Stat("curr_items"));
    }
  }
  return replay;
}

}  // namespace

void RunMisses(const Settings& settings) {
  PrintHeading("Misses against exact LRU");
  if (settings.traces.empty()) {
    return PrintParagraph("Skipped: `--traces` named no folder of traces.");
  }
  std::vector<Row> rows = {
      {"Trace", "Share of keys", "Items", "slabcache", "Exact LRU", "Ratio"}};
  std::vector<double> ratios;
  auto add_cases = [&](const std::string& name, const std::string& path) {
    const Trace trace = ReadTrace(path);
    if (trace.keys < kFewestKeys) {
      Fail(absl::StrCat(name, " has fewer than ", kFewestKeys, " keys"));
    }
    for (const double share : {0.03, 0.1, 0.3}) {
      const auto [misses, items] = ReplayAt(trace, share * trace.keys);
      const uint64_t lru_misses = LruMisses(trace, items);
      const double requests = trace.requests.size();
      ratios.push_back(1.0 * misses / lru_misses);
      rows.push_back({name, FormatPercent(1.0 * items / trace.keys),
                      FormatCount(items), FormatPercent(misses / requests, 2),
                      FormatPercent(lru_misses / requests, 2),
                      absl::StrFormat("%.3f", ratios.back())});
    }
  };
  ForEachTraceFile(settings.traces, settings.scratch, add_cases);
  PrintParagraph(
      "Miss ratios of cache-aside replays with items of one size. Exact LRU "
      "always has room for the most items that slabcache was seen to hold.");
  PrintTable(rows);
  Targets targets;
  targets.AtMost("Ratio: geometric mean", GeometricMean(ratios), 0.935, 3);
  targets.AtMost("Ratio: worst case", std::ranges::max(ratios), 1.05, 3);
  targets.Print();
}

}  // namespace slabcache::tools
