#include <utility>

#include "tools/bench/heat.h"
#include "tools/bench/report.h"
#include "tools/bench/suites.h"

namespace slabcache::tools {
namespace {

Event OfSizes(std::string name, uint64_t keys, size_t key_size,
              size_t value_size) {
  return {.workload = {.name = std::move(name),
                       .keys = keys,
                       .write_percent = 10,
                       .min_key_size = key_size,
                       .max_key_size = key_size,
                       .value_size = value_size}};
}

// More threads than cores, so that holders of locks get preempted.
Event Crowded(Workload workload) {
  return {.workload = std::move(workload), .threads = {8, 32}};
}

}  // namespace

void RunWide(const Settings& settings) {
  const std::vector<Event> events = {
      OfSizes("keys-8", 100'000, 8, 100),
      OfSizes("keys-250", 100'000, 250, 100),
      OfSizes("values-0", 100'000, 20, 0),
      OfSizes("values-12k", 20'000, 20, 12 * kKiB),
      OfSizes("values-64k", 4'000, 20, 64 * kKiB),
      OfSizes("values-1m", 400, 20, kMiB),
      {{.name = "uniform", .keys = 1'000'000, .skew = 0, .write_percent = 10}},
      {{.name = "memory-1m", .keys = 100'000, .evicting_limit = kMiB}},
      Crowded({.name = "crowd-reads", .keys = 20'000}),
      Crowded({.name = "crowd-writes", .keys = 20'000, .write_percent = 50}),
      Crowded({.name = "crowd-hot-key", .keys = 1, .write_percent = 50}),
      Crowded({.name = "crowd-evicting",
               .keys = 200'000,
               .evicting_limit = 4 * kMiB}),
  };
  Settings shorter = settings;
  shorter.seconds /= 2;
  const std::vector<Heat> heats = RunHeats(events, shorter);
  if (heats.empty()) return;
  PrintHeading("Throughput at the extremes");
  PrintHeats(heats, shorter);
}

}  // namespace slabcache::tools
