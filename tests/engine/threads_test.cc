// One cache under many threads, and across fork().
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

TEST_CASE("twenty threads write 500 KB values into a cache of small items") {
  for (const std::string& mode : kEvictingModes) {
    // The smaller cache holds fewer such values than there are threads.
    for (const char* limit : {" -m 4", " -m 16"}) {
      TestCache cache(mode + limit);
      cache.Fill('s', 300);
      OnThreads(20, [&](int thread) {
        for (uint64_t i = 0; i < Scaled(24); ++i) {
          const std::string key = Key('l', uint64_t{100} * thread + i);
          CHECK(cache.Put(key, 500'000) == SLABCACHE_OK);
          cache.Holds(key);
        }
      });
    }
  }
}

TEST_CASE("-M refuses no write while most items have expired") {
  TestCache cache("-M -m 4");
  std::atomic<uint64_t> written = 0;
  OnThreads(48, [&](int) {
    // About a third of the cache is live, so long as the clock is not late.
    while (written < Scaled(200'000)) {
      const uint64_t number = written++;
      if (number % 10 == 0) cache.Advance(1ms);
      const Status status =
          cache.Set(Key('k', number), std::string(4000, 'v'), {.ttl = 30ms});
      if (!status) FAIL_CHECK(status.message());
    }
  });
}

TEST_CASE("every operation at once, in a tiny cache, keeps values whole") {
  for (const std::string& mode : kModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 1 -I 100k");
    constexpr uint64_t kSteps = Scaled(16'000);
    OnThreads(6, [&](int thread) {
      std::mt19937_64 random(thread);
      for (uint64_t step = 0; step < kSteps; ++step) {
        const std::string key = Key('k', random() % (2 << random() % 14));
        const uint64_t choice = random() % 1000;
        if (choice < 500) {
          // Small and large by turns, so that pages and the index move.
          const size_t bits = step * 4 / kSteps % 2 == 0 ? 6 : 17;
          const size_t size = random() % (1 << random() % bits);
          const Status status = cache.Put(key, size, Duration(random() % 200));
          if (!status) CHECK((mode == "-M" && status == SLABCACHE_NO_MEMORY));
        } else if (choice < 850) {
          cache.Holds(key);
        } else if (choice < 900) {
          cache.Touch(key, 50ms);
        } else if (choice < 980) {
          cache.Delete(key);
        } else if (choice < 999) {
          cache.Advance(1ms);
        } else if (random() % 8 == 0) {
          cache.FlushAll(Duration(random() % 3));
        } else {
          CHECK(cache.Check() == SLABCACHE_OK);
        }
      }
    });
  }
}

TEST_CASE("no increment, append or swap is lost, and the counts are exact") {
  for (const std::string& mode : kModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 4");
    for (const char* key : {"added", "swapped"}) REQUIRE(cache.Set(key, "0"));
    REQUIRE(cache.Set("appended", ""));
    REQUIRE(cache.ResetStats());
    constexpr uint64_t kThreads = 12;
    constexpr uint64_t kWaves = 3;  // New threads take over from dead ones.
    constexpr uint64_t kSteps = Scaled(4000);
    std::atomic<uint64_t> swaps = 0;
    for (uint64_t wave = 0; wave < kWaves; ++wave) {
      OnThreads(kThreads, [&](int) {
        for (uint64_t step = 0; step < kSteps; ++step) {
          (void)cache.Increment("added");
          if (step % 10 == 0) cache.Append("appended", "x");
          const Item item = *cache.Get("swapped");
          const std::string next = std::to_string(std::stoull(item.value) + 1);
          if (cache.CompareAndSwap("swapped", next, item.cas)) ++swaps;
          cache.Holds("absent");
        }
      });
    }
    constexpr uint64_t kTotal = kWaves * kThreads * kSteps;
    CHECK(cache.Count("get_hits") == kTotal);
    CHECK(cache.Count("get_misses") == kTotal);
    CHECK(cache.Count("incr_hits") == kTotal);
    CHECK(cache.Count("cmd_set") == kTotal + kTotal / 10);
    CHECK(cache.Count("cas_hits") == swaps.load());
    CHECK(cache.Count("cas_badval") == kTotal - swaps);
    CHECK(cache.Value("added") == std::to_string(kTotal));
    CHECK(cache.Value("swapped") == std::to_string(swaps));
    CHECK(cache.Value("appended").size() == kTotal / 10);
  }
}

TEST_CASE("an increment never brings back a deleted key") {
  for (const std::string& mode : kModes) {
    TestCache cache(mode + " -m 1");
    std::atomic<bool> done = false;
    OnThreads(3, [&](int thread) {
      // So large a step changes the counter's length, and with it its chunk.
      while (thread != 0 && !done) (void)cache.Increment("n", UINT64_MAX);
      if (thread != 0) return;
      const std::string padded = "1" + std::string(100, ' ');
      for (uint64_t round = 0; round < Scaled(40'000); ++round) {
        CHECK(cache.Add("n", padded) == SLABCACHE_OK);
        CHECK(cache.Delete("n") == SLABCACHE_OK);
        CHECK_FALSE(cache.Get("n").ok());
      }
      done = true;
    });
  }
}

// Keys that stay, among others that come and go in other sizes, so that the
// index resizes and the steady items are moved from page to page.
class Churn {
 public:
  static constexpr uint64_t kSteady = 500;

  explicit Churn(TestCache& cache) {
    for (uint64_t i = 0; i < kSteady * 8; ++i) {
      REQUIRE(
          cache.Put(Key(i % 8 == 0 ? 's' : 'p', i / 8 + i % 8 * kSteady), 40));
    }
    for (const char family : {'p', 'q'}) {
      writers_.emplace_back(
          [&cache, family, this](const std::stop_token& stop) {
            for (; !stop.stop_requested(); ++rounds_) {
              const size_t size = rounds_ % 3 == 0 ? 2000 : 40;
              uint64_t stored = 0;
              while (cache.Put(Key(family, stored), size)) ++stored;
              (void)cache.DeletePrefix({&family, 1});
            }
          });
    }
  }

  uint64_t rounds() const { return rounds_; }

 private:
  std::atomic<uint64_t> rounds_ = 0;
  std::vector<std::jthread> writers_;
};

TEST_CASE("steady keys are always found, and listed once, while others write") {
  TestCache cache("-m 1 -M");
  const Churn churn(cache);
  const auto steady = cache.Listed("s");
  REQUIRE(steady.size() == Churn::kSteady);
  while (churn.rounds() < Scaled(80)) {
    REQUIRE((cache.Listed("s") == steady));
    REQUIRE(cache.CountHeld('s', Churn::kSteady) == Churn::kSteady);
  }
  CHECK(cache.Count("slab_reassign_rescues") > 0);
}

// The exit status of a child that returns what `work` does, or is killed if it
// hangs. doctest's assertions would be lost there.
int InChild(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_CASE("a child's copy of a private cache works, while threads write") {
  TestCache cache("-m 1 -M", Memory::kPrivate, Timing::kSystem);
  TestCache other("-m 1 --eviction=lru");
  const Churn churn(cache);
  const std::jthread evictor([&other](const std::stop_token& stop) {
    for (uint64_t i = 0; !stop.stop_requested(); ++i) {
      other.Fetch(Key('k', i % 5000), i % 3000);
    }
  });
  for (uint64_t round = 0; round < Scaled(32); ++round) {
    REQUIRE(InChild([&] {
              return cache.Check() && other.Check() &&
                     cache.CountHeld('s', Churn::kSteady) == Churn::kSteady &&
                     cache.FlushAll() && cache.Put("child", 100'000) &&
                     other.Put("child", 100'000) && cache.Holds("child") &&
                     cache.Count("recoveries") + other.Count("recoveries") == 0;
            }) == 0);
  }
  CHECK(cache.CountHeld('s', Churn::kSteady) == Churn::kSteady);
  CHECK_FALSE(cache.Holds("child"));
}

TEST_CASE("a file cache stays shared with a child, while threads write") {
  TestCache cache("-m 1 -M", Memory::kFile, Timing::kSystem);
  REQUIRE(cache.Set("children", "0"));
  const Churn churn(cache);
  for (uint64_t round = 1; round <= Scaled(32); ++round) {
    REQUIRE(InChild([&] { return cache.Increment("children").ok(); }) == 0);
    REQUIRE(cache.Value("children") == std::to_string(round));
  }
}

}  // namespace
}  // namespace slabcache::testing
