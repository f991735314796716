// Races routing and the near cache against libmemcached, and prints Markdown.
// The contestants take turns within each round, and each ratio is the median of
// the rounds' own ratios, so a slow moment of the machine falls on both sides.
#include <libmemcached/memcached.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "slabcache/cache.h"
#include "slabcache/near_cache.h"
#include "slabcache/routing.h"
#include "tools/bench/report.h"
#include "tools/bench/require.h"
#include "tools/bench/timing.h"
#include "tools/bench/workload.h"
#include "tools/common/units.h"
#include "tools/testbed/lists.h"
#include "tools/testbed/memcached.h"
#include "tools/testbed/stock_client.h"

namespace slabcache::tools {
namespace {

using testing::Memcached;
using testing::StockClient;

constexpr int kRounds = 15;
constexpr size_t kKeySize = 20;
constexpr size_t kValueSize = 100;
constexpr uint64_t kKeys = 200'000;
constexpr double kSkew = 0.99;
constexpr double kLocalHits = 0.95;

// Keys made ahead of time, end to end.
class KeyList {
 public:
  template <typename Draw>
  KeyList(size_t count, Draw draw) : bytes_(count * kKeySize, '\0') {
    for (size_t i = 0; i < count; ++i) {
      WriteKey(draw(), kKeySize, &bytes_[i * kKeySize]);
    }
  }

  size_t size() const { return bytes_.size() / kKeySize; }
  std::string_view operator[](size_t i) const {
    return {&bytes_[i * kKeySize], kKeySize};
  }

 private:
  std::string bytes_;
};

KeyList EveryKey() {
  return {kKeys, [number = uint64_t{0}]() mutable { return number++; }};
}

// Each call draws afresh, so no cache can learn the sequence.
KeyList ZipfKeys(size_t count) {
  static std::mt19937_64 random(1);
  Zipf zipf(kKeys, kSkew);
  return {count, [&] { return zipf(random); }};
}

struct Pass {
  double wall_ns;  // For each key.
  double cpu_ns;
  uint64_t sum;  // Of the results.
};

template <typename Operation>
Pass Time(const KeyList& keys, Operation operation) {
  const std::clock_t cpu_start = std::clock();
  const Stopwatch wall;
  uint64_t sum = 0;
  for (size_t i = 0; i < keys.size(); ++i) sum += operation(keys[i]);
  const double scale = 1e9 / static_cast<double>(keys.size());
  const auto cpu = static_cast<double>(std::clock() - cpu_start);
  return {wall.seconds() * scale, cpu / CLOCKS_PER_SEC * scale, sum};
}

void RaceLookups(Targets& targets) {
  const KeyList keys = EveryKey();
  std::vector<Row> rows = {{"Nodes", "libmemcached, ns", "ketama, ns",
                            "ring, ns", "ketama's speed-up",
                            "ring's speed-up"}};
  for (const int size : {3, 10, 100}) {
    const std::vector<std::string> nodes = testing::Hosts(size);
    const StockClient stock(nodes);
    const Router ketama = *Router::Open(nodes, {Scheme::kKetama});
    const Router ring = *Router::Open(nodes, {Scheme::kRing});
    Samples stock_ns, ketama_ns, ring_ns, ketama_gain, ring_gain;
    for (int round = 0; round < kRounds; ++round) {
      const Pass theirs = Time(keys, [&](auto k) { return stock.Route(k); });
      const Pass same =
          Time(keys, [&](auto k) { return ketama.Route(k).index; });
      const Pass ours = Time(keys, [&](auto k) { return ring.Route(k).index; });
      Require(same.sum == theirs.sum, "ketama and libmemcached disagree");
      Require(ours.sum != 0, "the ring sent every key to one node");
      stock_ns.Add(theirs.cpu_ns);
      ketama_ns.Add(same.cpu_ns);
      ring_ns.Add(ours.cpu_ns);
      ketama_gain.Add(theirs.cpu_ns / same.cpu_ns);
      ring_gain.Add(theirs.cpu_ns / ours.cpu_ns);
    }
    rows.push_back({absl::StrCat(size), stock_ns.ToString(),
                    ketama_ns.ToString(), ring_ns.ToString(),
                    ketama_gain.ToString(2), ring_gain.ToString()});
    const std::string against =
        absl::StrCat(" lookups against libmemcached's, ", size, " nodes");
    targets.AtLeast("ketama" + against, ketama_gain.median(), 1);
    targets.AtLeast("ring" + against, ring_gain.median(), 5);
  }
  PrintHeading("Routing");
  PrintParagraph(absl::StrCat("CPU time for one lookup of a ", kKeySize,
                              "-byte key, against weighted ketama."));
  PrintTable(rows);
}

// The share of `reads` that were local hits since the statistics were reset.
double HitRatio(const Cache& cache, size_t reads) {
  return static_cast<double>(*cache.Stat("get_hits")) /
         static_cast<double>(reads);
}

// Reads through the cache alone, with a copy's worth of bytes for each miss.
void ReadAside(Cache& cache, const KeyList& keys) {
  const std::string copy(kValueSize + 16, 'v');
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!cache.Get(keys[i])) cache.Set(keys[i], copy);
  }
}

// The least memory that gives kLocalHits, by bisection.
uint64_t SizeLocalCache(const KeyList& warm_up) {
  const KeyList keys = ZipfKeys(1'000'000);
  uint64_t too_small = kMiB;
  uint64_t enough = 65 * kMiB;
  while (enough - too_small > 128 * kKiB) {
    const uint64_t limit = (too_small + enough) / 2;
    Cache cache = *Cache::Open({.memory_limit = limit});
    ReadAside(cache, warm_up);
    cache.ResetStats();
    ReadAside(cache, keys);
    (HitRatio(cache, keys.size()) >= kLocalHits ? enough : too_small) = limit;
  }
  return enough;
}

void RaceReads(Targets& targets) {
  const std::array<Memcached, 3> servers = {Memcached(), Memcached(),
                                            Memcached()};
  std::vector<std::string> addresses;
  for (const Memcached& server : servers) addresses.push_back(server.address());
  StockClient stock(addresses);
  memcached_behavior_set(stock.get(), MEMCACHED_BEHAVIOR_TCP_NODELAY, 1);
  const std::string value(kValueSize, 'v');
  Require(Time(EveryKey(), [&](auto k) { return stock.Set(k, value); }).sum ==
              kKeys,
          "a server refused a key");

  const KeyList warm_up = ZipfKeys(3'000'000);
  const uint64_t limit = SizeLocalCache(warm_up);
  NearCache near =
      *NearCache::Open(*Cache::Open({.memory_limit = limit}), addresses,
                       {.staleness = std::chrono::minutes(10)});
  // Each read returns the size of what it found.
  const auto read_near = [&](auto key) { return near.Get(key)->value.size(); };
  const auto read_plain = [&](std::string_view key) {
    size_t size = 0;
    std::free(memcached_get(stock.get(), key.data(), key.size(), &size, nullptr,
                            nullptr));
    return size;
  };
  Time(warm_up, read_near);
  RequireOk(slabcache_stats_reset(near.local().handle()));

  // Passes of about equal length meet about equal interference.
  constexpr size_t kPlainReads = 20'000;
  constexpr size_t kNearReads = 300'000;
  Samples plain_rate, near_rate, gain, plain_cpu, near_cpu;
  for (int round = 0; round < kRounds; ++round) {
    const Pass theirs = Time(ZipfKeys(kPlainReads), read_plain);
    const Pass ours = Time(ZipfKeys(kNearReads), read_near);
    Require(theirs.sum == kPlainReads * kValueSize &&
                ours.sum == kNearReads * kValueSize,
            "a read missed");
    plain_rate.Add(1e6 / theirs.wall_ns);
    near_rate.Add(1e6 / ours.wall_ns);
    gain.Add(theirs.wall_ns / ours.wall_ns);
    plain_cpu.Add(theirs.cpu_ns);
    near_cpu.Add(ours.cpu_ns);
  }
  PrintHeading("Near cache");
  PrintParagraph(absl::StrCat(
      "One thread reads ", kValueSize, "-byte values of ", FormatCount(kKeys),
      " keys, Zipf ", kSkew, ", from three memcached servers on loopback. A ",
      FormatBytes(limit), " local cache answered ",
      FormatPercent(HitRatio(near.local(), kRounds * kNearReads)),
      " of reads."));
  PrintTable(
      {{"Client", "Thousand reads a second", "Client CPU, ns a read",
        "Speed-up"},
       {"libmemcached", plain_rate.ToString(), plain_cpu.ToString(0), ""},
       {"near cache", near_rate.ToString(), near_cpu.ToString(0),
        gain.ToString()}});
  targets.AtLeast("Near-cache reads against libmemcached's", gain.median(), 10);
}

}  // namespace
}  // namespace slabcache::tools

int main() {
  namespace tools = slabcache::tools;
  tools::PrintParagraph(absl::StrCat(
      tools::DescribeMachine(), " libmemcached ", memcached_lib_version(),
      ". Medians of ", tools::kRounds, " rounds, with half their range."));
  tools::Targets targets;
  tools::RaceLookups(targets);
  tools::RaceReads(targets);
  tools::PrintHeading("Targets");
  targets.Print();
}
