// What a listener costs the one thread that uses a cache.
#include <optional>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tools/bench/driver.h"
#include "tools/bench/report.h"
#include "tools/bench/suites.h"

namespace slabcache::tools {
namespace {

struct Observer {
  const char* name;
  ListenOptions options;
};

constexpr Observer kObservers[] = {
    {"top", {.max_rate = 100'000, .sampling = SLABCACHE_SAMPLE_EVENTS}},
    {"record", {.max_rate = 500'000}},
    {"one prefix", {.prefix = "user:session:ab", .max_rate = 500'000}},
    {"every eviction", {.kinds = SLABCACHE_EVENT_EVICTED}}};

// The rate with the observer, as a share of the rate without.
Samples Measure(Slabcache& cache, const Traffic& traffic, Driver& driver,
                const Observer& observer, const Settings& settings) {
  auto run = [&](double seconds) {
    return RunUntil(Stopwatch(), seconds,
                    [&] { return driver.Run(cache, traffic.step_size()); })
        .millions_per_second();
  };
  Samples shares;
  for (int round = 0; round < settings.repetitions; ++round) {
    const double alone = run(settings.seconds);
    EventListener listener = cache.cache().Listen(observer.options).value();
    const std::jthread reader([&](const std::stop_token& stop) {
      while (!stop.stop_requested())
        static_cast<void>(listener.Next(Duration(10)));
    });
    run(kWarmUpShare * settings.seconds);  // The sampling settles.
    shares.Add(100 * run(settings.seconds) / alone);
  }
  return shares;
}

}  // namespace

void RunEvents(const Settings& settings) {
  std::vector<Row> rows = {{"Workload"}};
  for (const Observer& observer : kObservers) rows[0].push_back(observer.name);
  Targets targets;
  for (const Workload& workload : HeadlineWorkloads()) {
    if (!settings.workloads.Includes(workload.name)) continue;
    const Traffic traffic(workload, 1);
    Slabcache cache({.memory_limit = workload.memory_bytes()});
    traffic.Fill(cache);
    Driver driver = traffic.MakeDrivers()[0];
    Row& row = rows.emplace_back(Row{workload.name});
    for (const Observer& observer : kObservers) {
      const Samples shares =
          Measure(cache, traffic, driver, observer, settings);
      row.push_back(shares.ToString());
      targets.AtLeast(absl::StrCat(workload.name, ", with ", observer.name),
                      shares.median(), 90, 0);
    }
  }
  if (rows.size() == 1) return;
  PrintHeading("Listening");
  PrintParagraph(
      "One thread's requests a second while a second thread listens, as a "
      "percentage of its rate just before.");
  PrintTable(rows);
  targets.Print();
}

}  // namespace slabcache::tools
