// A rolling deploy. Workers with the old options, and in containers workers
// with a larger limit and other settings, overlap, restart and are killed,
// while an operator lowers the limit again and again.
#include <atomic>
#include <cstdio>
#include <optional>
#include <random>
#include <string>
#include <thread>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/namespaces.h"
#include "tests/stress/scale.h"
#include "tests/support/printers.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

constexpr int kWorkers = 4;
constexpr int kKeys = 800;

// Each key has one writer. Its odd versions are values, and its even ones are
// deletes. Every third key has a tag of its own, which is invalidated instead.
struct Ledger {
  struct {
    std::atomic<uint64_t> begun, acknowledged;
  } keys[kKeys];
  std::atomic<uint64_t> requests[kWorkers];
  std::atomic<bool> should_stop[kWorkers];
};

std::string KeyOf(uint64_t number) { return "row" + std::to_string(number); }

void Read(const Cache& cache, const Ledger& ledger, int number, bool evicts) {
  const uint64_t oldest = ledger.keys[number].acknowledged;
  const Result<Item> item = cache.Get(KeyOf(number));
  const uint64_t newest = ledger.keys[number].begun;
  if (item.status() == SLABCACHE_NOT_FOUND) {
    return Expect(evicts || oldest % 2 == 0 || newest > oldest,
                  "no value is lost");
  }
  const std::optional<uint64_t> version = VersionOf(KeyOf(number), item->value);
  Expect(version && *version >= oldest && *version <= newest,
         "no stale value is served");
}

void Write(Cache& cache, Ledger& ledger, int number, std::mt19937_64& random) {
  auto& [begun, acknowledged] = ledger.keys[number];
  const uint64_t version = begun / 2 * 2 + (random() % 4 == 0 ? 2 : 3);
  begun = version;
  const std::string key = KeyOf(number);
  const size_t size = random() % 100 == 0 ? 9000 : 100 << random() % 4;
  Attributes attributes;
  if (number % 3 == 0) attributes.tags = {key};
  const Status status =
      version % 2 == 1
          ? cache.Set(key, MakeValue(key, version, size), attributes)
      : attributes.tags.empty() ? cache.Delete(key)
                                : cache.Invalidate(key);
  if (status.is_error()) Must(status);
  acknowledged = version;
}

void Serve(const CachePath& file, const Options& options, Ledger& ledger,
           int worker, uint64_t seed) {
  Cache cache = file.Open(options);
  const bool evicts = options.eviction != Eviction::kNone;
  std::mt19937_64 random(seed);
  for (; !ledger.should_stop[worker]; ++ledger.requests[worker]) {
    Read(cache, ledger, random() % kKeys, evicts);
    Write(cache, ledger, random() % (kKeys / kWorkers) * kWorkers + worker,
          random);
    // These fill whatever memory there is.
    if (evicts)
      Must(cache.Set(std::to_string(random()),
                     std::string(random() % 2000, 'x')));
  }
}

void Deploy(Eviction mode, const CachePath& file) {
  std::mt19937_64 random(Seed());
  const Shared<Ledger> ledger;
  std::optional<Child> workers[kWorkers];
  auto stop = [&](int worker) {
    if (!workers[worker]) return;
    const bool kills = random() % 2 == 0;
    ledger->should_stop[worker] = !kills;
    REQUIRE((kills ? workers[worker]->Kill() : workers[worker]->Wait()) ==
            (kills ? Child::kKilled : Child::kSucceeded));
    workers[worker].reset();
    ledger->should_stop[worker] = false;
  };
  const int rounds = IsLongRun() ? 400 : 24;
  for (int round = 0; round < rounds; ++round) {
    const int worker = round % kWorkers;
    stop(worker);
    Options options = {.memory_limit = 2 * kMiB, .eviction = mode};
    const bool is_new = worker % 2 == 1;
    if (is_new) {
      options.memory_limit = 3 * kMiB + round * 64 * kKiB;
      options.growth_factor = 1.25;
    }
    auto serve = [&, seed = random()] {
      Serve(file, options, *ledger, worker, seed);
    };
    workers[worker].emplace(is_new ? StartContainer(serve) : Child(serve));
    // Most are left to serve. The rest may be killed while they grow the cache.
    if (random() % 4 == 0) {
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 20'000));
      stop(worker);
      continue;
    }
    const uint64_t before = ledger->requests[worker];
    Await([&] { return ledger->requests[worker] > before + 1000; },
          "it serves");
    if (round % 5 == 0) Must(file.Open().Resize(2 * kMiB));
    // Now and then everything stops, and the next worker is alone.
    for (int other = 0; round % 11 == 10 && other < kWorkers; ++other)
      stop(other);
  }
  for (int worker = 0; worker < kWorkers; ++worker) stop(worker);
  const Cache cache = file.Open();
  CHECK(cache.Check() == SLABCACHE_OK);
  for (int number = 0; number < kKeys; ++number) {
    Read(cache, *ledger, number, mode != Eviction::kNone);
  }
  uint64_t requests = 0;
  for (const auto& count : ledger->requests) requests += count;
  std::printf("%-9s %lu requests through %d restarts\n", EvictionName(mode),
              requests, rounds);
}

TEST_CASE("a rolling deploy fails no request, and serves nothing stale" *
          doctest::skip(!CanStartContainers())) {
  for (const Eviction mode : kModes) {
    CAPTURE(mode);
    Deploy(mode, CachePath(mode == Eviction::kNone ? CachePath::kOnDisk
                                                   : CachePath::kInMemory));
  }
}

}  // namespace
}  // namespace slabcache::testing
