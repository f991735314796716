// Writers are killed at random moments, while readers hold every value against
// a ledger of what was written and acknowledged.
#include <array>
#include <atomic>
#include <cstdio>
#include <optional>
#include <random>
#include <string>
#include <thread>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/namespaces.h"
#include "tests/stress/churn.h"
#include "tests/stress/scale.h"
#include "tests/support/printers.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

constexpr int kWriters = 3;
constexpr int kReaders = 2;
constexpr int kKeys = 40 * kWriters;

// A key has one writer, whose writes are numbered. Every fifth is a delete, or
// for a key that has a tag, an invalidation.
constexpr uint64_t kDeleteEvery = 5;

struct Ledger {
  struct {
    std::atomic<uint64_t> begun, acknowledged;
  } keys[kKeys];
  std::atomic<uint64_t> progress[kWriters + kReaders];
  std::atomic<uint64_t> hits;
  Churn churn;
};

class Trial {
 public:
  // The first `containers` writers each get namespaces of their own.
  Trial(Eviction mode, int containers) : mode_(mode), containers_(containers) {}

  void Run(uint64_t fewest_kills) {
    StartEveryone();
    uint64_t kills = 0;
    uint64_t recoveries = 0;
    // Only a kill inside a change leaves the survivors something to recover.
    while (kills < fewest_kills || recoveries < kills / 10 + 3) {
      REQUIRE(++kills < 20 * fewest_kills);
      const int victim = static_cast<int>(random_() % kWriters);
      std::this_thread::sleep_for(std::chrono::microseconds(random_() % 2000));
      Stop(victim);
      // The rest must carry on before any newcomer could help them.
      for (int worker = 0; worker < kWriters + kReaders; ++worker) {
        if (worker != victim) AwaitProgress(worker);
      }
      if (kills % 10 == 0) {
        for (int worker = 0; worker < kWriters + kReaders; ++worker) {
          if (worker != victim) Stop(worker);
        }
        recoveries = Audit(SLABCACHE_RECOVERED);
        StartEveryone();
      } else {
        recoveries = Audit(SLABCACHE_JOINED);
        Start(victim);
      }
    }
    std::printf(
        "%-9s %lu kills of one writer, %lu of everyone, %lu recoveries, %lu "
        "values verified, %d writers in containers\n",
        EvictionName(mode_), kills, kills / 10, recoveries,
        ledger_->hits.load(), containers_);
    if (IsLongRun()) CHECK(ledger_->churn.HasCovered(file_.Open()));
  }

 private:
  static std::string KeyOf(int number) {
    return "key" + std::to_string(number);
  }

  void Write(Cache& cache, int number, std::mt19937_64& random) const {
    auto& line = ledger_->keys[number];
    const uint64_t version = ++line.begun;
    const std::string key = KeyOf(number);
    const size_t usual = 16 + 10 * number;
    const size_t size = random() % 4 != 0   ? usual
                        : random() % 8 != 0 ? 16 + random() % 2000
                                            : 16 + random() % 20'000;
    Attributes attributes = {.flags = static_cast<uint32_t>(version % 3)};
    if (number % 4 == 0) attributes.tags = {key};
    const Status status =
        version % kDeleteEvery != 0
            ? cache.Set(key, MakeValue(key, version, size), attributes)
        : attributes.tags.empty() ? cache.Delete(key)
                                  : cache.Invalidate(key);
    if (status == SLABCACHE_NO_MEMORY && mode_ == Eviction::kNone) return;
    if (status.is_error()) Must(status);
    line.acknowledged = version;
  }

  static void Resize(Cache& cache, std::mt19937_64& random) {
    const Status status = cache.Resize(kMiB + random() % (256 * kKiB));
    if (status != SLABCACHE_NO_MEMORY)
      Must(status);  // -M may refuse to shrink.
  }

  void Verify(const Cache& cache, int number) const {
    const std::string key = KeyOf(number);
    const uint64_t oldest = ledger_->keys[number].acknowledged;
    const Result<Item> item = cache.Get(key);
    const uint64_t newest = ledger_->keys[number].begun;
    if (item.status() == SLABCACHE_NOT_FOUND) {
      const bool deleted = newest - newest % kDeleteEvery >= oldest;
      Expect(deleted || mode_ != Eviction::kNone, "no -M write is lost");
      return;
    }
    const std::optional<uint64_t> version = VersionOf(key, item->value);
    Expect(version && item->flags == *version % 3, "no value is torn");
    Expect(*version >= oldest && *version <= newest, "no value comes back");
    ++ledger_->hits;
  }

  void Work(int worker, uint64_t seed) const {
    std::mt19937_64 random(seed);
    Cache cache = file_.Open(Small(mode_));
    for (;; ++ledger_->progress[worker]) {
      const int number = static_cast<int>(random() % kKeys);
      Verify(cache, number);
      if (worker < kWriters) {
        Write(cache, number - number % kWriters + worker, random);
        ledger_->churn.Step(cache);
        if (random() % 2000 == 0) Resize(cache, random);
      }
      // With fewer cores than workers, each would otherwise wait long for one.
      if (random() % 256 == 0) std::this_thread::yield();
    }
  }

  // Returns the count of recoveries.
  uint64_t Audit(slabcache_origin origin) const {
    const Cache cache = file_.Open();
    CHECK(cache.origin() == origin);
    for (int number = 0; number < kKeys; ++number) Verify(cache, number);
    CHECK(cache.Check());
    return *cache.Stat("recoveries");
  }

  void Start(int worker) {
    auto work = [this, worker, seed = random_()] { Work(worker, seed); };
    workers_[worker].emplace(worker < containers_ ? StartContainer(work)
                                                  : Child(work));
    AwaitProgress(worker);
  }
  void StartEveryone() {
    for (int worker = 0; worker < kWriters + kReaders; ++worker) Start(worker);
  }
  void Stop(int worker) { REQUIRE(workers_[worker]->Kill() == Child::kKilled); }
  void AwaitProgress(int worker) const {
    const uint64_t before = ledger_->progress[worker];
    Await([&] { return ledger_->progress[worker] > before + 1; },
          "no worker hangs or fails");
  }

  const Eviction mode_;
  const int containers_;
  const CachePath file_;
  const Shared<Ledger> ledger_;
  std::mt19937_64 random_{Seed()};
  std::array<std::optional<Child>, kWriters + kReaders> workers_;
};

void RunTrials(int containers) {
  for (const Eviction mode : kModes) {
    CAPTURE(mode);
    Trial(mode, containers).Run(IsLongRun() ? 500 : 25);
  }
}

TEST_CASE("random kills block nobody, tear nothing, and lose no -M write") {
  RunTrials(/*containers=*/0);
}

TEST_CASE("random kills do no more harm with writers in containers" *
          doctest::skip(!CanStartContainers())) {
  RunTrials(/*containers=*/kWriters - 1);
}

}  // namespace
}  // namespace slabcache::testing
