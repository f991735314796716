// A model of 64 cores, for a machine that has few. It counts what 64 threads
// share, times the locks on one thread, and works out the ceiling.
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <deque>
#include <filesystem>
#include <map>
#include <semaphore>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/storage/image.h"
#include "engine/storage/seal.h"
#include "engine/storage/stored_cache.h"
#include "platform/thread.h"
#include "tools/bench/driver.h"
#include "tools/bench/report.h"
#include "tools/bench/require.h"
#include "tools/bench/scaling/resources.h"

namespace slabcache::tools {
namespace {

constexpr int kThreads = 64;
constexpr int kRounds = 300;
constexpr double kTransferNanoseconds = 100;
constexpr double kTarget = 32;

internal::Image Map(const std::string& path,
                    internal::Participant& participant) {
  using internal::File;
  const File file = File::Open(path, File::Mode::kWrite).value();
  const internal::Plan plan = ReadStoredCache(file, /*boot=*/0).value().plan;
  return {internal::Mapping::OfFile(file, plan.file_size(), /*writable=*/true)
              .value(),
          plan, participant};
}

// A closed, empty cache, as a host with a processor for each thread makes it.
void Create(const std::string& path, const Options& options) {
  (void)Slabcache(options, path);
  internal::Participant participant;
  internal::Image image = Map(path, participant);
  internal::Plan plan = ReadMappedCache(image.core)->plan;
  plan.settings.processors = kThreads;
  image.core.header().settings = plan.settings;
  image.core.header().plan_checksum = HeaderFor(plan).plan_checksum;
  SealStored(image.core);
}

std::string HottestKey(const Requests& requests) {
  std::map<std::string_view, int> counts;
  Requests::Cursor cursor(requests);
  for (int i = 0; i < 10'000; ++i) ++counts[cursor.Next().key()];
  return std::string(
      std::ranges::max_element(counts, {}, [](const auto& count) {
        return count.second;
      })->first);
}

// A timer interrupts the thread, and notes which resources it was holding.
struct Profile {
  const std::vector<Resource>* resources;
  std::vector<uint64_t> held;
  uint64_t samples = 0;
};
std::atomic<Profile*> profile;

void TakeSample(int) {
  Profile& current = *profile;
  ++current.samples;
  for (size_t i = 0; i < current.held.size(); ++i)
    current.held[i] += (*current.resources)[i].IsHeld();
}

// Returns the share of the time for which each resource was held.
std::vector<double> SampleHolds(const std::vector<Resource>& resources,
                                absl::FunctionRef<void()> work) {
  Profile taken = {&resources, std::vector<uint64_t>(resources.size())};
  profile = &taken;
  std::signal(SIGALRM, TakeSample);
  const itimerval often = {{0, 50}, {0, 50}}, never = {};
  setitimer(ITIMER_REAL, &often, nullptr);
  work();
  setitimer(ITIMER_REAL, &never, nullptr);
  std::signal(SIGALRM, SIG_IGN);
  profile = nullptr;
  std::vector<double> shares;
  for (const uint64_t held : taken.held)
    shares.push_back(1.0 * held / taken.samples);
  return shares;
}

// The threads take turns, a request each, so that a line is always last written
// by another thread if it can be.
void RunInTurn(Crew& crew, absl::FunctionRef<void(int)> request) {
  std::deque<std::binary_semaphore> turns;
  for (int i = 0; i < kThreads; ++i) turns.emplace_back(i == 0);
  crew.Run(kThreads, [&](int thread) {
    for (int round = 0; round < kRounds; ++round) {
      turns[thread].acquire();
      request(thread);
      turns[(thread + 1) % kThreads].release();
    }
  });
}

// As threads that ran at once would do, each time that the queues closed.
void OpenAllQueues(internal::Core& core) {
  if (core.settings.eviction != Eviction::kLru) return;
  const internal::RuntimeRegions at = internal::RuntimeLayout::Locate(
      core.At(core.regions.runtime), core.settings, core.classes());
  internal::UseQueues::State& state = *at.policy.lru.queues.state;
  state.open_queue = internal::UseQueues::kAllQueues;
  state.fills_left = INT32_MAX;
}

void Measure(const Workload& workload, Eviction mode, std::vector<Row>& rows,
             Targets& targets) {
  const std::string path =
      absl::StrCat("/dev/shm/slabcache-scaling-", getpid());
  Create(path, {.memory_limit = workload.memory_bytes(), .eviction = mode});
  Slabcache cache({}, path);
  internal::Participant participant;
  internal::Image image = Map(path, participant);
  std::filesystem::remove(path);

  const Traffic traffic(workload, 1);
  traffic.Fill(cache);
  Driver driver = traffic.MakeDrivers().front();
  auto run_alone = [&] {
    return RunUntil(Stopwatch(), 0.5,
                    [&] { return driver.Run(cache, traffic.step_size()); });
  };
  run_alone();
  const double request_ns = 1000 / run_alone().millions_per_second();
  const std::string hottest = HottestKey(Requests::Sample(workload, 1));
  const std::vector<double> held_shares =
      SampleHolds(FindResources(image.core, hottest), run_alone);

  Crew crew(kThreads);
  RunInTurn(crew, [&](int thread) {
    // Threads that ran at once would soon have found a slot each.
    internal::this_thread.writer_slot = thread;
    OpenAllQueues(image.core);
    driver.Run(cache, 16);
  });
  std::vector<Resource> resources = FindResources(image.core, hottest);
  std::vector<uint64_t> holds_before;
  for (const Resource& resource : resources)
    holds_before.push_back(resource.CountHolds());
  RunInTurn(crew, [&](int thread) {
    OpenAllQueues(image.core);
    driver.Run(cache, 1);
    for (Resource& resource : resources) {
      for (WatchedLine& line : resource.lines) line.Look(thread);
    }
  });

  constexpr double kRequests = kThreads * kRounds;
  const std::string name =
      absl::StrCat(workload.name, mode == Eviction::kLru ? ", `lru`" : "");
  double ceiling = kThreads;
  for (size_t i = 0; i < resources.size(); ++i) {
    const double holds =
        (resources[i].CountHolds() - holds_before[i]) / kRequests;
    const double transfers = resources[i].CountTransfers() / kRequests;
    const double held_ns = held_shares[i] * request_ns;
    const double most =
        request_ns / (held_ns + transfers * kTransferNanoseconds);
    // Beyond that, the threads are the limit.
    if (most > 4 * kThreads) continue;
    ceiling = std::min(ceiling, most);
    rows.push_back({name, absl::StrFormat("%.0f", request_ns),
                    resources[i].name, absl::StrFormat("%.1f", 1000 * holds),
                    holds > 0 ? absl::StrFormat("%.0f", held_ns / holds) : "",
                    absl::StrFormat("%.1f", 1000 * transfers),
                    absl::StrFormat("%.0f", most)});
  }
  targets.AtLeast("64 threads against one: " + name, ceiling, kTarget, 0);
}

void Run() {
  std::vector<Row> rows = {{"Workload", "A request, ns", "What is shared",
                            "Holds in 1,000 requests", "A hold, ns",
                            "Transfers in 1,000 requests", "Ceiling"}};
  Targets targets;
  for (const Eviction mode : {Eviction::kSegmented, Eviction::kLru}) {
    for (const Workload& workload : HeadlineWorkloads())
      Measure(workload, mode, rows, targets);
  }
  PrintHeading("A model of 64 cores");
  PrintParagraph(absl::StrFormat(
      "The ceiling is a request's time on one thread, over the time for which "
      "it keeps others from what is shared: its holds, and %.0f ns for each "
      "transfer of a cache line. Ceilings above %d are left out.",
      kTransferNanoseconds, 4 * kThreads));
  PrintTable(rows);
  targets.Print();
}

}  // namespace
}  // namespace slabcache::tools

int main() { slabcache::tools::Run(); }
