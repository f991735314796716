#include "tools/bench/heat.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/bench/crew.h"
#include "tools/bench/report.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

struct Runner {
  Score score;
  std::unique_ptr<Contestant> cache;
  std::vector<Driver> drivers;
};

Entrant SlabcacheEntrant(std::string_view name, std::optional<Eviction> mode) {
  return {std::string(name), [mode](const Sizing& sizing) {
            return std::make_unique<Slabcache>(
                Options{.memory_limit = sizing.memory_bytes, .eviction = mode});
          }};
}

std::vector<Runner> OpenRunners(const Event& event, const Settings& settings) {
  const Workload& workload = event.workload;
  std::vector<Runner> runners;
  auto enter = [&](const Entrant& entrant, bool is_peer) {
    if (!settings.caches.Includes(entrant.name)) return;
    RequireFairPlay(entrant);
    runners.push_back(
        {{entrant.name, is_peer, entrant.is_lru},
         entrant.open({workload.memory_bytes(), workload.keys,
                       workload.mean_key_size(), workload.value_size})});
  };
  enter(SlabcacheEntrant(kDefaultMode, std::nullopt), false);
  for (const Entrant& peer : settings.peers) enter(peer, true);
  enter(SlabcacheEntrant(kLruMode, Eviction::kLru), false);
  if (event.with_batches) {
    enter(SlabcacheEntrant(kBatchMode, std::nullopt), false);
  }
  return runners;
}

Tally Run(Crew& crew, Runner& runner, int threads, uint64_t step_size,
          double seconds) {
  const bool batched = runner.score.name == kBatchMode;
  return RunTogether(crew, threads, seconds, [&](int thread) {
    Driver& driver = runner.drivers[thread];
    return batched ? driver.RunBatched(static_cast<Slabcache&>(*runner.cache),
                                       step_size)
                   : driver.Run(*runner.cache, step_size);
  });
}

void RunEvent(const Event& event, const Settings& settings,
              std::vector<Heat>& all_heats) {
  const int most_threads = std::ranges::max(event.threads);
  Crew crew(most_threads);
  std::vector<Runner> runners = OpenRunners(event, settings);
  if (runners.empty()) return;
  const Traffic traffic(event.workload, most_threads);
  std::vector<Score> scores;
  for (Runner& runner : runners) {
    crew.Run(1, [&](int) { traffic.Fill(*runner.cache); });
    runner.drivers = traffic.MakeDrivers();
    scores.push_back(runner.score);
  }
  std::vector<Heat> heats;
  for (int threads : event.threads) {
    heats.push_back({event.workload, threads, scores});
  }
  for (int round = 0; round < settings.repetitions; ++round) {
    for (Heat& heat : heats) {
      for (size_t turn = 0; turn < runners.size(); ++turn) {
        const size_t i = (round + turn) % runners.size();
        auto run = [&](double seconds) {
          return Run(crew, runners[i], heat.threads, traffic.step_size(),
                     seconds);
        };
        if (heat.threads == 2) heat.handovers.Add(HandoverNanoseconds(crew));
        run(kWarmUpShare * settings.seconds);
        const Tally tally = run(settings.seconds);
        heat.scores[i].rates.Add(tally.millions_per_second());
        heat.scores[i].total.Merge(tally);
      }
    }
  }
  all_heats.insert(all_heats.end(), heats.begin(), heats.end());
}

// Three figures or so, from thousandths of a million to hundreds.
std::string FormatRate(const Score& score) {
  const double rate = score.rates.median();
  return score.rates.ToString(rate < 0.1 ? 4 : rate < 10 ? 2 : 1);
}

std::string FormatHitRatio(const Score& score) {
  return FormatPercent(1 - 1.0 * score.total.misses / score.total.reads);
}

bool MissesShow(const Score& score) {
  return score.total.misses * 1000 > score.total.reads;
}

}  // namespace

std::string DescribeThreads(int threads) {
  return absl::StrCat(threads, threads == 1 ? " thread" : " threads");
}

const Score* Heat::Find(std::string_view name) const {
  const auto found = std::ranges::find(scores, name, &Score::name);
  return found == scores.end() ? nullptr : &*found;
}

std::optional<double> Heat::Lead(std::string_view name, bool lru_only) const {
  double best = 0;
  for (const Score& score : scores) {
    if (!score.is_peer || (lru_only && !score.is_lru)) continue;
    best = std::max(best, score.rates.median());
  }
  const Score* own = Find(name);
  if (own == nullptr || best == 0) return std::nullopt;
  return own->rates.median() / best;
}

std::vector<Heat> RunHeats(std::vector<Event> events,
                           const Settings& settings) {
  std::vector<Heat> heats;
  for (Event& event : events) {
    Workload& workload = event.workload;
    if (!settings.workloads.Includes(workload.name)) continue;
    if (!settings.threads.empty()) event.threads = settings.threads;
    workload.keys = settings.keys.value_or(workload.keys);
    workload.skew = settings.skew.value_or(workload.skew);
    workload.value_size = settings.value_size.value_or(workload.value_size);
    PrintProgress(absl::StrCat(workload.name, ": ", workload.Description()));
    RunEvent(event, settings, heats);
  }
  return heats;
}

void PrintHeats(const std::vector<Heat>& heats, const Settings& settings) {
  std::vector<std::string> names;
  std::vector<std::string> workloads;
  for (const Heat& heat : heats) {
    for (const Score& score : heat.scores) {
      if (!std::ranges::count(names, score.name)) names.push_back(score.name);
    }
    workloads.push_back(absl::StrCat("- ", heat.workload.name, ": ",
                                     heat.workload.Description()));
  }
  workloads.erase(std::unique(workloads.begin(), workloads.end()),
                  workloads.end());
  auto make_row = [&](const Heat& heat, std::string (*format)(const Score&)) {
    Row row = {heat.workload.name, absl::StrCat(heat.threads)};
    for (const std::string& name : names) {
      const Score* score = heat.Find(name);
      row.push_back(score == nullptr ? "" : format(*score));
    }
    return row;
  };
  Row headings = {"Workload", "Threads"};
  headings.insert(headings.end(), names.begin(), names.end());
  std::vector<Row> rates = {headings}, hit_ratios = {headings};
  rates[0].insert(rates[0].end(), {"Against the best peer", "Handover, ns"});
  for (const Heat& heat : heats) {
    const std::optional<double> lead = heat.Lead(kDefaultMode);
    rates.push_back(make_row(heat, FormatRate));
    rates.back().push_back(lead ? absl::StrFormat("%.2f", *lead) : "");
    rates.back().push_back(heat.threads == 2 ? heat.handovers.MiddleHalf()
                                             : "");
    if (std::ranges::any_of(heat.scores, MissesShow)) {
      hit_ratios.push_back(make_row(heat, FormatHitRatio));
    }
  }
  PrintParagraph(absl::StrJoin(workloads, "\n"));
  PrintParagraph(absl::StrFormat(
      "Millions of requests a second: the median of %d interleaved runs of %g "
      "s, ± half their range. A miss and the set that follows it are one "
      "request. Handover is the time that a cache line took between the two "
      "cores, in the middle half of the runs; in the thousands, it means that "
      "something else was using them.",
      settings.repetitions, settings.seconds));
  PrintTable(rates);
  if (hit_ratios.size() > 1) PrintParagraph("Hit ratios, where under 99.9%:");
  PrintTable(hit_ratios);
}

}  // namespace slabcache::tools
