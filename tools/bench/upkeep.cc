// What it costs to resize, snapshot, verify and briefly open a large cache, and
// how long its other users wait meanwhile.
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/filler.h"
#include "tools/bench/report.h"
#include "tools/bench/suites.h"
#include "tools/bench/timing.h"

namespace slabcache::tools {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

const std::string kValue(100, 'v');

struct Cost {
  double seconds = 0;
  double longest_set = 0;
  double longest_get = 0;
};

// Runs the job beside a thread that writes new keys, and one that reads.
Cost Measure(Slabcache& cache, Filler& filler,
             const std::function<Status()>& job) {
  auto repeat = [](double& longest, auto call) {
    return std::jthread([&longest, call](const std::stop_token& stop) mutable {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(100us)) {
        const Stopwatch stopwatch;
        call();
        longest = std::max(longest, stopwatch.seconds());
      }
    });
  };
  Cost cost;
  {
    const std::jthread writer =
        repeat(cost.longest_set, [&] { filler.Write(kValue, 1); });
    const std::jthread reader =
        repeat(cost.longest_get, [&cache, number = 0]() mutable {
          char buffer[128];
          slabcache_item item;
          cache.Get(MakeKey(++number, Filler::kKeySize), buffer, item);
        });
    const Stopwatch stopwatch;
    RequireOk(job().code());
    cost.seconds = stopwatch.seconds();
    // They have yet to follow a cache that has grown.
    std::this_thread::sleep_for(10ms);
  }
  return cost;
}

double SecondsToOpenAndClose(const fs::path& path, int repetitions) {
  Samples samples;
  for (int i = 0; i < repetitions; ++i) {
    const Stopwatch stopwatch;
    RequireOk(Slabcache({}, path).Set("key", kValue, kTtlMs));
    samples.Add(stopwatch.seconds());
  }
  return samples.median();
}

double SecondsToOpen(const fs::path& path, int repetitions) {
  Samples samples;
  for (int i = 0; i < repetitions; ++i) {
    const Stopwatch stopwatch;
    const Slabcache cache({}, path);
    samples.Add(stopwatch.seconds());
  }
  return samples.median();
}

}  // namespace

void RunUpkeep(const Settings& settings) {
  const fs::path in_memory = settings.scratch / "upkeep.cache";
  const fs::path on_disk =
      fs::temp_directory_path() / settings.scratch.filename();
  const fs::path snapshot = settings.scratch / "snapshot.cache";
  std::vector<Row> rows = {
      {"Cache", "Job", "Seconds", "Longest set, ms", "Longest get, ms"}};
  Targets targets;
  double longest_set = 0;
  for (const auto& [name, path] : {std::pair{"Private", fs::path()},
                                   {"In memory", in_memory},
                                   {"On disk", on_disk}}) {
    std::optional<Slabcache> cache(std::in_place, Options{.memory_limit = kGiB},
                                   path);
    Filler filler(*cache);
    filler.Fill(kValue);
    if (!path.empty()) {
      cache.reset();
      if (path == in_memory) {
        targets.AtMost("Opening and closing in memory, in ms",
                       1000 * SecondsToOpenAndClose(path, 101), 1);
      } else {
        targets.AtLeast("Verifying a closed file, in GB/s",
                        kGiB / 1e9 / SecondsToOpen(path, settings.repetitions),
                        3);
      }
      cache.emplace(Options{}, path);
    }
    Cache& user = cache->cache();
    const std::pair<const char*, std::function<Status()>> jobs[] = {
        {"Snapshot", [&] { return user.Snapshot(snapshot); }},
        {"Grow to 2 GiB", [&] { return user.Resize(2 * kGiB); }},
        {"Shrink to 256 MiB", [&] { return user.Resize(256 * kMiB); }}};
    for (const auto& [job_name, job] : jobs) {
      const Cost cost = Measure(*cache, filler, job);
      longest_set = std::max(longest_set, cost.longest_set);
      rows.push_back({name, job_name, absl::StrFormat("%.2f", cost.seconds),
                      absl::StrFormat("%.1f", 1000 * cost.longest_set),
                      absl::StrFormat("%.1f", 1000 * cost.longest_get)});
    }
    fs::remove(snapshot);
    if (!path.empty()) fs::remove(path);
  }
  targets.AtMost("The longest set, in ms", 1000 * longest_set, 50);
  PrintHeading("Resizing and snapshots");
  PrintParagraph(
      "A cache of 1 GiB, full of 100 B values. One thread writes and another "
      "reads, each with a pause of 0.1 ms between calls.");
  PrintTable(rows);
  targets.Print();
}

}  // namespace slabcache::tools
