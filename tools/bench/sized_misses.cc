// The eviction policy against a byte-bounded LRU and against memcached, on real
// traces with values of many sizes.
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/report.h"
#include "tools/bench/require.h"
#include "tools/bench/sized_replay.h"
#include "tools/bench/suites.h"
#include "tools/bench/timing.h"
#include "tools/bench/trace_files.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

// 3, 10 and 30% of the memory that would hold every key, in whole MiB.
std::vector<uint64_t> LimitsFor(const SizedTrace& trace) {
  // memcached refuses an -m below twice its -I.
  constexpr uint64_t kLeastLimit = 4 * kMiB;
  std::vector<uint64_t> limits;
  for (const double share : {0.03, 0.1, 0.3}) {
    const uint64_t limit =
        std::llround(share * trace.TotalCharge() / kMiB) * kMiB;
    if (limit >= kLeastLimit) limits.push_back(limit);
  }
  return limits;
}

// One figure for each case so far.
struct Ratios {
  std::vector<double> values;

  // Returns the new ratio, as a table shows it.
  std::string Add(uint64_t misses, uint64_t reference) {
    values.push_back(1.0 * misses / reference);
    return absl::StrFormat("%.3f", values.back());
  }
};

class Comparison {
 public:
  explicit Comparison(bool with_memcached) : with_memcached_(with_memcached) {}

  void AddCase(const std::string& name, const SizedTrace& trace,
               uint64_t limit) {
    auto percent = [&](const Misses& misses) {
      return FormatPercent(1.0 * misses.requests / trace.requests.size(), 2);
    };
    auto replay = [&](uint64_t memory_limit) {
      Slabcache cache({.memory_limit = memory_limit});
      return Replay(trace, cache);
    };
    const Misses ours = replay(limit);
    const Misses lru = ByteBoundedLruMisses(trace, limit);
    lru_rows_.push_back({name, absl::StrCat(limit / kMiB), percent(ours),
                         percent(lru),
                         lru_requests_.Add(ours.requests, lru.requests),
                         lru_bytes_.Add(ours.bytes, lru.bytes)});
    if (!with_memcached_) return;
    const auto [theirs, item_memory] = ReplayOnMemcached(trace, limit);
    memcached_rows_.push_back(
        {name, absl::StrCat(limit / kMiB), percent(ours), percent(theirs),
         memcached_requests_.Add(ours.requests, theirs.requests),
         FormatBytes(item_memory),
         same_memory_requests_.Add(replay(item_memory).requests,
                                   theirs.requests)});
  }

  void Print() const {
    Require(!lru_requests_.values.empty(), "every sized trace is too small");
    PrintParagraph(absl::StrFormat(
        "Miss ratios of cache-aside replays with %d B keys. The LRU is bounded "
        "by bytes, and charges %d B beside each value. The last two "
        "columns divide slabcache's misses by its.",
        SizedTrace::kKeySize, SizedTrace::kItemOverhead));
    PrintTable(lru_rows_);
    Targets targets;
    targets.AtMost("Missed requests against LRU: geometric mean",
                   GeometricMean(lru_requests_.values), 0.8, 3);
    targets.AtMost("Missed requests against LRU: worst case",
                   std::ranges::max(lru_requests_.values), 1.02, 3);
    targets.AtMost("Missed bytes against LRU: geometric mean",
                   GeometricMean(lru_bytes_.values), 1.02, 3);
    if (with_memcached_) {
      PrintParagraph(
          "The same against memcached with the same `-m`. slabcache stays "
          "within it. memcached gives each size class a first page even past "
          "it, and keeps its hash table outside it. For the last column, "
          "slabcache's `-m` is memcached's item memory.");
      PrintTable(memcached_rows_);
      PrintParagraph(
          absl::StrFormat("The last column's geometric mean is %.3f.",
                          GeometricMean(same_memory_requests_.values)));
      targets.AtMost("Missed requests against memcached: geometric mean (aim)",
                     GeometricMean(memcached_requests_.values), 0.667, 3);
    }
    targets.Print();
  }

 private:
  const bool with_memcached_;
  std::vector<Row> lru_rows_ = {
      {"Trace", "`-m`", "slabcache", "LRU", "Missed requests", "Missed bytes"}};
  std::vector<Row> memcached_rows_ = {
      {"Trace", "`-m`", "slabcache", "memcached", "Missed requests",
       "memcached's item memory", "With that memory"}};
  Ratios lru_requests_;
  Ratios lru_bytes_;
  Ratios memcached_requests_;
  Ratios same_memory_requests_;
};

}  // namespace

void RunSizedMisses(const Settings& settings) {
  PrintHeading("Misses with values of many sizes");
  const std::filesystem::path folder = settings.traces / "sized";
  if (settings.traces.empty() || !is_directory(folder)) {
    return PrintParagraph("Skipped: `--traces` named no folder with `sized/`.");
  }
  Comparison comparison(settings.caches.Includes("memcached"));
  ForEachTraceFile(folder, settings.scratch,
                   [&](const std::string& name, const std::string& path) {
                     const SizedTrace trace = ReadSizedTrace(path);
                     for (const uint64_t limit : LimitsFor(trace)) {
                       comparison.AddCase(name, trace, limit);
                     }
                   });
  comparison.Print();
}

}  // namespace slabcache::tools
