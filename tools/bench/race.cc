#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "tools/bench/bar_chart.h"
#include "tools/bench/heat.h"
#include "tools/bench/report.h"
#include "tools/bench/require.h"
#include "tools/bench/suites.h"
#include "tools/common/output.h"

namespace slabcache::tools {
namespace {

// Raced for its scaling alone, and left out of the comparison with peers.
constexpr char kHotKey[] = "hot-key";

std::vector<Event> HeadlineEvents() {
  std::vector<Event> events;
  for (const Workload& workload : HeadlineWorkloads()) {
    events.push_back(
        {.workload = workload, .with_batches = workload.name == "reads-large"});
  }
  events.push_back({{.name = kHotKey, .keys = 1}});
  return events;
}

std::string Label(const Heat& heat) {
  return absl::StrCat(heat.workload.name, ", ", DescribeThreads(heat.threads));
}

void AddLeadTargets(const std::vector<Heat>& heats, Targets& targets) {
  std::vector<double> leads;
  std::map<double, std::string> labels;
  for (const Heat& heat : heats) {
    const std::optional<double> lead = heat.Lead(kDefaultMode);
    if (!lead || heat.workload.name == kHotKey) continue;
    leads.push_back(*lead);
    labels[*lead] = Label(heat);
  }
  if (leads.empty()) return;
  targets.AtLeast(absl::StrCat("Against the best peer: geometric mean of ",
                               leads.size(), " races"),
                  GeometricMean(leads), 2.1);
  const auto& [least, label] = *labels.begin();
  targets.AtLeast("Against the best peer: least (" + label + ")", least, 1.3);
  for (const Heat& heat : heats) {
    if (const std::optional<double> lead = heat.Lead(kBatchMode)) {
      targets.AtLeast("Batches of 32 against the best peer: " + Label(heat),
                      *lead, 4);
    }
  }
}

void AddScalingTargets(const std::vector<Heat>& heats, Targets& targets) {
  std::map<std::string, double> alone;
  for (const Heat& heat : heats) {
    const Workload& workload = heat.workload;
    const Score* score = heat.Find(kDefaultMode);
    if (score == nullptr || workload.write_percent > 0) continue;
    if (heat.threads == 1) alone[workload.name] = score->rates.median();
    if (heat.threads != 2 || !alone.contains(workload.name)) continue;
    targets.AtLeast("Two threads against one: " + workload.name,
                    score->rates.median() / alone[workload.name],
                    workload.evicting_limit == 0 ? 1.8 : 1.6);
  }
}

void AddLruTargets(const std::vector<Heat>& heats, Targets& targets) {
  for (const Heat& heat : heats) {
    const std::optional<double> lead = heat.Lead(kLruMode, /*lru_only=*/true);
    if (!lead || heat.workload.name == kHotKey) continue;
    targets.AtLeast("`lru` mode against the better LRU peer: " + Label(heat),
                    *lead, 1);
  }
}

}  // namespace

void RunRace(const Settings& settings) {
  std::vector<Heat> heats = RunHeats(HeadlineEvents(), settings);
  if (heats.empty()) return;
  PrintHeading("Throughput");
  PrintHeats(heats, settings);
  Targets targets;
  AddLeadTargets(heats, targets);
  AddScalingTargets(heats, targets);
  AddLruTargets(heats, targets);
  targets.Print();
  if (settings.chart_path.empty()) return;
  std::erase_if(heats,
                [](const Heat& heat) { return heat.workload.name == kHotKey; });
  const absl::Status status =
      WriteFile(settings.chart_path, RenderBarChart(heats));
  if (!status.ok()) Fail(status.message());
}

}  // namespace slabcache::tools
