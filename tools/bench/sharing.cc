// Two processes on one file, against two threads on a private cache.
#include <deque>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/crew.h"
#include "tools/bench/driver.h"
#include "tools/bench/report.h"
#include "tools/bench/suites.h"
#include "tools/bench/system.h"

namespace slabcache::tools {
namespace {

constexpr int kWorkers = 2;

// Runs for as many seconds as each message says, and answers with a tally.
[[noreturn]] void Work(const Channel& channel, Slabcache& cache,
                       const Traffic& traffic, Driver driver) {
  // Each process has to fault the file's pages in for itself.
  traffic.Fill(cache);
  while (true) {
    const auto seconds = channel.Receive<double>();
    channel.Send(RunUntil(Stopwatch(), seconds, [&] {
      return driver.Run(cache, traffic.step_size());
    }));
  }
}

Tally RunProcesses(const std::deque<Child>& workers, double seconds) {
  // Their own times would hide a worker that started late.
  const Stopwatch stopwatch;
  for (const Child& worker : workers) worker.channel().Send(seconds);
  Tally total;
  for (const Child& worker : workers) {
    total.Merge(worker.channel().Receive<Tally>());
  }
  total.seconds = stopwatch.seconds();
  return total;
}

struct Rates {
  Samples threads;
  Samples processes;
};

Rates Measure(const Workload& workload, const Settings& settings) {
  const Options options = {.memory_limit = workload.memory_bytes()};
  const std::filesystem::path path = settings.scratch / "shared.cache";
  const Traffic traffic(workload, kWorkers);
  std::vector<Driver> drivers = traffic.MakeDrivers();
  // Forking after the private cache was filled would make it copy-on-write.
  std::deque<Child> workers;
  for (const Driver& driver : drivers) {
    workers.emplace_back([&](const Channel& channel) {
      Slabcache cache(options, path);
      Work(channel, cache, traffic, driver);
    });
  }
  RunProcesses(workers, 0);
  std::filesystem::remove(path);
  Slabcache cache(options);
  traffic.Fill(cache);

  Crew crew(kWorkers);
  auto run_threads = [&](double seconds) {
    return RunTogether(crew, kWorkers, seconds, [&](int thread) {
      return drivers[thread].Run(cache, traffic.step_size());
    });
  };
  Rates rates;
  for (int round = 0; round < settings.repetitions; ++round) {
    run_threads(kWarmUpShare * settings.seconds);
    rates.threads.Add(run_threads(settings.seconds).millions_per_second());
    RunProcesses(workers, kWarmUpShare * settings.seconds);
    rates.processes.Add(
        RunProcesses(workers, settings.seconds).millions_per_second());
  }
  return rates;
}

}  // namespace

void RunSharing(const Settings& settings) {
  const Workload workloads[] = {
      {.name = "reads-small", .keys = 20'000},
      {.name = "writes-small", .keys = 20'000, .write_percent = 10},
      {.name = "writes-50", .keys = 200'000, .write_percent = 50},
      {.name = "reads-large", .keys = 4'000'000},
      {.name = "writes-large", .keys = 4'000'000, .write_percent = 10},
  };
  std::vector<Row> rows = {{"Workload", "Two threads", "Two processes"}};
  Targets targets;
  for (const Workload& workload : workloads) {
    if (!settings.workloads.Includes(workload.name)) continue;
    const auto [threads, processes] = Measure(workload, settings);
    rows.push_back({absl::StrCat(workload.name, ": ", workload.Description()),
                    threads.ToString(), processes.ToString()});
    targets.AtLeast("Processes against threads: " + workload.name,
                    processes.median() / threads.median(), 0.95);
  }
  if (rows.size() == 1) return;
  PrintHeading("Sharing a file");
  PrintParagraph(absl::StrFormat(
      "Millions of requests a second, from two threads on a private cache and "
      "from two processes on one file in `%s`.",
      settings.scratch.parent_path().string()));
  PrintTable(rows);
  targets.Print();
}

}  // namespace slabcache::tools
