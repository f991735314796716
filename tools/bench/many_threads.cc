// Far more threads than cores, so that a thread is often preempted while it
// holds a lock.
#include <algorithm>
#include <array>
#include <chrono>
#include <random>
#include <stop_token>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/driver.h"
#include "tools/bench/report.h"
#include "tools/bench/require.h"
#include "tools/bench/suites.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

constexpr int kFewThreads = 8;
constexpr int kManyThreads = 500;
constexpr uint64_t kLimit = 64 * kMiB;
// Far more than fit, so that most requests end in a set that evicts.
constexpr uint64_t kKeys = 1'000'000;
constexpr size_t kKeySize = 16;
constexpr size_t kSmallestValue = 50;
constexpr size_t kLargestValue = 2050;

size_t ValueSize(uint64_t key) {
  return kSmallestValue + key % (kLargestValue - kSmallestValue + 1);
}

// One thread's requests. The alignment keeps threads off each other's lines.
class alignas(64) Client {
 public:
  explicit Client(uint64_t seed) : random_(seed) {}

  Tally Run(Slabcache& cache, uint64_t requests) {
    Tally tally = {.requests = requests, .reads = requests};
    char text[kKeySize];
    const std::string_view key(text, sizeof text);
    slabcache_item item;
    for (; requests > 0; --requests) {
      const uint64_t number = random_() % kKeys;
      const size_t size = ValueSize(number);
      WriteKey(number, sizeof text, text);
      const slabcache_status found = cache.Get(key, buffer_, item);
      if (found == SLABCACHE_NOT_FOUND) {
        ++tally.misses;
        RequireOk(cache.Set(key, {buffer_.data(), size}, kTtlMs));
      } else {
        RequireOk(found);
        Require(item.size == size, "a value came back with another size");
      }
    }
    return tally;
  }

 private:
  std::mt19937_64 random_;
  std::array<char, kLargestValue> buffer_ = {};
};

// In seconds.
struct Delays {
  double longest_call = 0;
  // How late a sleep ended: what the scheduler alone can add to a call.
  double longest_oversleep = 0;
};

// Reads the statistics ten times a second, as a monitoring thread would.
void Monitor(const std::stop_token& stop, Slabcache& cache, Delays& delays) {
  constexpr std::chrono::duration<double> kInterval(0.1);
  do {
    const Stopwatch sleep;
    std::this_thread::sleep_for(kInterval);
    delays.longest_oversleep =
        std::max(delays.longest_oversleep, sleep.seconds() - kInterval.count());
    const Stopwatch call;
    RequireOk(cache.cache().Stats().status().code());
    delays.longest_call = std::max(delays.longest_call, call.seconds());
  } while (!stop.stop_requested());
}

// Some threads on a full cache of their own, and what was measured of them.
class Trial {
 public:
  explicit Trial(int threads) : threads_(threads), crew_(threads) {
    for (int seed = 0; seed < threads; ++seed) clients_.emplace_back(seed);
    clients_[0].Run(cache_, kKeys);
  }

  void AddRound(double seconds) {
    rate_.Add(Run(seconds));
    const std::jthread monitor(Monitor, std::ref(cache_), std::ref(delays_));
    monitored_rate_.Add(Run(seconds));
  }

  const Samples& rate() const { return rate_; }
  const Samples& monitored_rate() const { return monitored_rate_; }

  Row ToRow() const {
    return {absl::StrCat(threads_), rate_.ToString(2),
            monitored_rate_.ToString(2),
            absl::StrFormat("%.1f", 1000 * delays_.longest_call),
            absl::StrFormat("%.1f", 1000 * delays_.longest_oversleep)};
  }

 private:
  double Run(double seconds) {
    constexpr uint64_t kStepSize = 32;
    const Tally tally = RunTogether(crew_, threads_, seconds, [&](int thread) {
      return clients_[thread].Run(cache_, kStepSize);
    });
    return tally.millions_per_second();
  }

  const int threads_;
  Slabcache cache_{{.memory_limit = kLimit}};
  std::vector<Client> clients_;
  Crew crew_;
  Samples rate_;
  Samples monitored_rate_;
  Delays delays_;
};

}  // namespace

void RunManyThreads(const Settings& settings) {
  // A run has to be long enough for the scheduler to reach every thread.
  const double seconds = 10 * settings.seconds;
  Trial few(kFewThreads);
  Trial many(kManyThreads);
  for (int round = 0; round < settings.repetitions; ++round) {
    few.AddRound(seconds);
    many.AddRound(seconds);
  }
  PrintHeading("Many threads");
  PrintParagraph(absl::StrFormat(
      "Millions of cache-aside requests a second, uniform over %s keys with "
      "values of %s to %s B, in a private cache of %s. In a monitored run, one "
      "more thread reads the statistics ten times a second. Its oversleep "
      "shows what the scheduler alone can add to a call.",
      FormatCount(kKeys), FormatCount(kSmallestValue),
      FormatCount(kLargestValue), FormatBytes(kLimit)));
  PrintTable({{"Threads", "Unmonitored", "Monitored",
               "Longest statistics call, ms", "Longest oversleep, ms"},
              few.ToRow(),
              many.ToRow()});
  const std::string measure =
      absl::StrCat(kManyThreads, " threads against ", kFewThreads);
  Targets targets;
  targets.AtLeast(measure, many.rate().median() / few.rate().median(), 0.667,
                  3);
  targets.AtLeast(
      measure + ", both monitored",
      many.monitored_rate().median() / few.monitored_rate().median(), 0.667, 3);
  targets.Print();
}

}  // namespace slabcache::tools
