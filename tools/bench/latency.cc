// The time of each single set, while the cache reshapes itself.
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/filler.h"
#include "tools/bench/report.h"
#include "tools/bench/suites.h"
#include "tools/bench/system.h"
#include "tools/bench/timing.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

// Small items make the most of an index, and the most to move off a page.
constexpr size_t kSmallValue = 16;
constexpr size_t kLargeValue = 4096;
constexpr std::array kQuantiles = {0.5, 0.99, 0.999, 1.0};

// The repeated runs of one phase.
struct Phase {
  std::string name;
  Samples calls;
  Samples page_faults;
  Samples most_cpu_microseconds;
  std::array<Samples, kQuantiles.size()> microseconds;
};

int64_t PageFaults() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

double CpuMicroseconds() {
  timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e6 * time.tv_sec + 1e-3 * time.tv_nsec;
}

class Recorder {
 public:
  // Touches all the memory that it will use.
  explicit Recorder(size_t capacity) : microseconds_(capacity) { Restart(); }

  template <typename Call>
  void Time(Call call) {
    const double cpu_before = CpuMicroseconds();
    const Stopwatch stopwatch;
    call();
    const double elapsed = 1e6 * stopwatch.seconds();
    microseconds_.push_back(elapsed);
    if (elapsed > most_cpu_)
      most_cpu_ = std::max(most_cpu_, CpuMicroseconds() - cpu_before);
  }

  void Restart() {
    microseconds_.clear();
    most_cpu_ = 0;
    faults_before_ = PageFaults();
  }

  void Finish(Phase& phase) {
    phase.page_faults.Add(PageFaults() - faults_before_);
    phase.most_cpu_microseconds.Add(most_cpu_);
    phase.calls.Add(microseconds_.size());
    auto rest = microseconds_.begin();
    for (size_t i = 0; i < kQuantiles.size(); ++i) {
      const size_t rank = kQuantiles[i] * (microseconds_.size() - 1);
      const auto nth = microseconds_.begin() + rank;
      std::nth_element(rest, nth, microseconds_.end());
      phase.microseconds[i].Add(*nth);
      rest = nth;
    }
    Restart();
  }

 private:
  std::vector<float> microseconds_;
  double most_cpu_ = 0;
  int64_t faults_before_ = 0;
};

void Spin(uint64_t steps) {
  for (uint64_t product = 1; steps > 0; --steps) {
    product *= product;
    asm volatile("" : "+r"(product));
  }
}

double StepsPerMicrosecond() {
  constexpr uint64_t kSteps = 10'000'000;
  const Stopwatch stopwatch;
  Spin(kSteps);
  return kSteps / (1e6 * stopwatch.seconds());
}

// A phase, and as many timings of a wait as long as its median set. The second
// shows what the machine's own interrupts add to calls of that length.
struct Comparison {
  explicit Comparison(const std::string& name)
      : sets{name}, waits{"No cache, calls as long"} {}

  void Finish(Recorder& recorder) {
    recorder.Finish(sets);
    // Work, not a deadline, since an interrupt would count towards that.
    const auto steps = static_cast<uint64_t>(sets.microseconds[0].median() *
                                             StepsPerMicrosecond());
    for (uint64_t i = 0; i < sets.calls.median(); ++i) {
      recorder.Time([steps] { Spin(steps); });
    }
    recorder.Finish(waits);
  }

  Phase sets, waits;
};

void RunOnce(uint64_t limit, Comparison& growing, Comparison& moving) {
  constexpr int kStep = 1 << 14;
  const std::string small(kSmallValue, 's'), large(kLargeValue, 'l');
  Recorder recorder(limit / (Filler::kKeySize + kSmallValue));
  std::optional<Slabcache> cache;
  AdviseNewMappings(MADV_POPULATE_WRITE,
                    [&] { cache.emplace(Options{.memory_limit = limit}); });
  Filler filler(*cache);
  auto write = [&](std::string_view value, uint64_t count) {
    for (; count > 0; --count) {
      const std::string_view key = filler.NextKey();
      recorder.Time([&] { RequireOk(cache->Set(key, value, kTtlMs)); });
    }
  };

  recorder.Restart();

  while (cache->Stat("evictions") == 0) write(small, kStep);
  growing.Finish(recorder);

  const uint64_t moved_before = cache->Stat("slabs_moved");
  write(large, limit / kLargeValue);
  moving.Finish(recorder);
  Require(cache->Stat("slabs_moved") > moved_before, "no page moved");
}

}  // namespace

void RunLatency(const Settings& settings) {
  const int repetitions = std::min(settings.repetitions, 3);
  std::vector<Row> rows = {{"Phase", "Limit", "Calls", "Page faults", "p50",
                            "p99", "p99.9", "Max", "Most CPU time"}};
  Targets targets;
  for (const uint64_t limit : {64 * kMiB, kGiB}) {
    Comparison growing("Index grows"), moving("Pages move");
    for (int i = 0; i < repetitions; ++i) RunOnce(limit, growing, moving);
    for (const Phase* phase :
         {&growing.sets, &growing.waits, &moving.sets, &moving.waits}) {
      rows.push_back({phase->name, FormatBytes(limit),
                      FormatCount(phase->calls.median()),
                      FormatCount(phase->page_faults.median())});
      for (const Samples& samples : phase->microseconds) {
        rows.back().push_back(samples.ToString(samples.median() < 10 ? 2 : 0));
      }
      rows.back().push_back(phase->most_cpu_microseconds.ToString(0));
      if (phase == &growing.waits || phase == &moving.waits) continue;
      targets.AtMost(absl::StrCat(phase->name, " in ", FormatBytes(limit),
                                  ": p99.9 in µs"),
                     phase->microseconds[2].median(), 20);
      targets.AtMost(absl::StrCat(phase->name, " in ", FormatBytes(limit),
                                  ": most CPU time in µs"),
                     phase->most_cpu_microseconds.median(), 200, 0);
    }
  }
  PrintHeading("Set latency");
  PrintParagraph(absl::StrFormat(
      "Microseconds per set on one thread, the clock's own cost included: the "
      "median of %d runs. The cache's memory is touched beforehand. It is "
      "filled with %d B values while the index grows, and then overrun with %d "
      "B values while pages move. The rows with no cache time as many calls of "
      "plain arithmetic, each as long as the median set, and so show the "
      "pauses that the machine itself causes.",
      repetitions, kSmallValue, kLargeValue));
  PrintTable(rows);
  targets.Print();
}

}  // namespace slabcache::tools
