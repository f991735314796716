// soak [MINUTES]: runs one cycle of shifting sizes and TTLs over and over, on a
// private cache and a shared one, with threads, processes and containers coming
// and going. Tags are invalidated, and both caches grow and shrink in each
// cycle. Fails if memory, throughput or the hit ratio drifts from period to
// period.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/namespaces.h"
#include "tests/support/manual_clock.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

constexpr int kPeriods = 10;
constexpr int kRequestsPerWorker = 60'000;
constexpr Options kOptions = {.memory_limit = 16 * kMiB};

struct Phase {
  size_t smallest, largest;
  uint64_t keys;
  Duration ttl;
  uint64_t tags = 0;
  uint64_t memory_limit = *kOptions.memory_limit;
};
constexpr Phase kCycle[] = {
    {16, 100, 400'000, kForever},   {2000, 6000, 10'000, 20s, 50, 24 * kMiB},
    {100, 1000, 80'000, 2s},        {16, 40'000, 2000, kForever},
    {200, 220, 150'000, 60s, 5000},
};

// Time follows the requests, so the hit ratio does not depend on the machine.
struct Progress {
  ManualClock clock;
  std::atomic<uint64_t> seeds, requests, hits;
};

void Serve(Cache& cache, const Phase& phase, Progress& progress) {
  constexpr int kBatch = 100;
  std::mt19937_64 random(++progress.seeds);
  for (int done = 0; done < kRequestsPerWorker; done += kBatch) {
    for (int i = 0; i < kBatch; ++i) {
      const double skewed =
          std::pow(std::generate_canonical<double, 53>(random), 3);
      const auto number = static_cast<uint64_t>(skewed * phase.keys);
      const std::string key = std::to_string(phase.keys + number * 1'000'000);
      if (const Result<Item> item = cache.Get(key)) {
        Expect(VersionOf(key, item->value).has_value(), "no value is torn");
        ++progress.hits;
        if (random() % 50 == 0) cache.Delete(key);
      } else {
        const size_t size =
            phase.smallest + random() % (phase.largest - phase.smallest);
        Attributes attributes = {.ttl = phase.ttl};
        if (phase.tags > 0)
          attributes.tags = {std::to_string(number % phase.tags)};
        Must(cache.Set(key, MakeValue(key, done, size), attributes));
      }
    }
    if (phase.tags > 0)
      Must(cache.Invalidate(std::to_string(random() % phase.tags)));
    progress.requests += kBatch;
    progress.clock.Advance(10ms);
  }
}

double CpuSeconds() {
  double seconds = 0;
  for (const int who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage;
    getrusage(who, &usage);
    for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
      seconds += time.tv_sec + time.tv_usec / 1e6;
    }
  }
  return seconds;
}

double ResidentMiB() {
  double total = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * getpagesize() / kMiB;
}

struct Period {
  double resident, stored, descriptors, throughput, hit_ratio;
};

struct Measure {
  const char* name;
  double Period::* value;
  double tolerance;
};
constexpr Measure kMeasures[] = {
    {"resident MiB", &Period::resident, 0.05},
    {"stored MiB", &Period::stored, 0.05},
    {"descriptors", &Period::descriptors, 0},
    {"requests/CPU-s", &Period::throughput, 0.20},
    {"hit ratio", &Period::hit_ratio, 0.02},
};

class Soak {
 public:
  // Whole cycles, for at least that long.
  Period RunPeriod(std::chrono::duration<double> length) {
    const auto end = std::chrono::steady_clock::now() + length;
    const double cpu_before = CpuSeconds();
    progress_->requests = progress_->hits = 0;
    do {
      for (const Phase& phase : kCycle) RunPhase(phase);
    } while (std::chrono::steady_clock::now() < end);

    Must(private_.Check());
    Must(shared_.Check());
    const double requests = progress_->requests;
    const double bytes = *private_.Stat("bytes") + *shared_.Stat("bytes");
    const double descriptors =
        std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    return {ResidentMiB(), bytes / kMiB, descriptors,
            requests / (CpuSeconds() - cpu_before), progress_->hits / requests};
  }

  uint64_t recoveries() const { return *shared_.Stat("recoveries"); }

 private:
  void RunPhase(const Phase& phase) {
    auto visit = [&] {
      Cache cache = file_.Open({}, &progress_->clock);
      Serve(cache, phase, *progress_);
    };
    Must(private_.Resize(phase.memory_limit));
    InThreads(2, [&](int) { Serve(private_, phase, *progress_); });
    const uint64_t halfway = progress_->requests + kRequestsPerWorker;
    Child leaves = has_containers_ ? StartContainer(visit) : Child(visit);
    Child dies([&] {
      for (;;) visit();
    });
    InThreads(2, [&](int thread) {
      if (thread == 0) return Serve(shared_, phase, *progress_);
      Must(shared_.Resize(phase.memory_limit));
      Await([&] { return progress_->requests > halfway; }, "progress");
      Expect(dies.Kill() == Child::kKilled, "a worker runs until it is killed");
      visit();
    });
    Expect(leaves.Wait() == Child::kSucceeded, "a worker succeeds");
  }

  const bool has_containers_ = CanStartContainers();
  const Shared<Progress> progress_;
  const CachePath file_;
  Cache private_ = Cache::Open(kOptions, &progress_->clock).value();
  Cache shared_ = file_.Open(kOptions, &progress_->clock);
};

// The median of three periods, so that one noisy period decides nothing.
double Level(const Period* periods, const Measure& measure) {
  const auto [low, high] =
      std::minmax(periods[0].*measure.value, periods[1].*measure.value);
  return std::clamp(periods[2].*measure.value, low, high);
}

bool StaysLevel(double minutes) {
  if (!CanStartContainers())
    std::puts("Plain processes stand in for containers.");
  Soak soak;
  std::vector<Period> periods;
  std::printf("period");
  for (const Measure& measure : kMeasures) std::printf("%16s", measure.name);
  for (int number = 1; number <= kPeriods; ++number) {
    periods.push_back(soak.RunPeriod(minutes * 60s / kPeriods));
    std::printf("\n%6d", number);
    for (const Measure& measure : kMeasures) {
      std::printf("%16.*f", periods.back().*measure.value < 1e3 ? 3 : 0,
                  periods.back().*measure.value);
    }
  }
  bool level = true;
  std::printf("\n drift");
  for (const Measure& measure : kMeasures) {
    // The first period warms the caches up.
    const double drift =
        Level(&periods[kPeriods - 3], measure) / Level(&periods[1], measure) -
        1;
    level &= std::abs(drift) <= measure.tolerance;
    std::printf("%+15.1f%%", 100 * drift);
  }
  std::printf("\n limit");
  for (const Measure& measure : kMeasures) {
    std::printf("%15.1f%%", 100 * measure.tolerance);
  }
  std::printf("\n%s, through %lu recoveries\n", level ? "Level" : "DRIFTED",
              soak.recoveries());
  return level;
}

}  // namespace
}  // namespace slabcache::testing

int main(int argc, char** argv) {
  double minutes = 20;
  if (argc > 2 || (argc == 2 && !absl::SimpleAtod(argv[1], &minutes)) ||
      !(minutes > 0)) {
    std::fputs("Usage: ./dev soak [MINUTES]\n", stderr);
    return 2;
  }
  return slabcache::testing::StaysLevel(minutes) ? 0 : 1;
}
