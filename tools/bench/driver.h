#ifndef SLABCACHE_TOOLS_BENCH_DRIVER_H_
#define SLABCACHE_TOOLS_BENCH_DRIVER_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tools/bench/contestant.h"
#include "tools/bench/crew.h"
#include "tools/bench/timing.h"
#include "tools/bench/workload.h"

namespace slabcache::tools {

// What some threads did in one run. A miss and its set are one request.
struct Tally {
  uint64_t requests = 0;
  uint64_t reads = 0;
  uint64_t misses = 0;
  double seconds = 0;

  // Adds a thread that ran at the same time.
  void Merge(const Tally& other);
  double millions_per_second() const { return requests / seconds / 1e6; }
};

// One thread's place in a stream of requests. It carries on from run to run,
// so that short runs do not repeat the same few.
class Driver {
 public:
  static constexpr size_t kBatchSize = 32;

  Driver(const Requests& requests, const Values& values);

  // Every hit is copied out and checked, and a miss is followed by a set.
  Tally Run(Contestant& cache, uint64_t requests);
  // The same, in batches, for a workload with no writes.
  Tally RunBatched(Slabcache& cache, uint64_t requests);

 private:
  Requests::Cursor cursor_;
  const Values& values_;
};

// Repeats `step` until the stopwatch shows `seconds`.
Tally RunUntil(const Stopwatch& stopwatch, double seconds,
               absl::FunctionRef<Tally()> step);

// Has each thread repeat `step`, with its own index, for about `seconds`.
Tally RunTogether(Crew& crew, int threads, double seconds,
                  absl::FunctionRef<Tally(int)> step);

// The share of a run's length spent first on winning back the CPU's caches
// from the contestant before.
inline constexpr double kWarmUpShare = 0.25;

// A workload's requests for some threads, made once for all the contestants.
class Traffic {
 public:
  Traffic(const Workload& workload, int threads);

  // Brings a new cache to its steady state: holding every key, or else full.
  void Fill(Contestant& cache) const;
  std::vector<Driver> MakeDrivers() const;
  // Enough requests to hide the cost of reading the clock between steps.
  uint64_t step_size() const;

 private:
  const Workload workload_;
  const Values values_;
  const Requests filling_;
  std::vector<Requests> streams_;
};

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_DRIVER_H_
