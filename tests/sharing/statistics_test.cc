// Statistics take no lock, so no writer can hold them up.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <random>
#include <string>
#include <thread>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/interrupted_write.h"
#include "tests/sharing/scenario.h"

namespace slabcache::testing {
namespace {

void ReadEveryStatistic(const Cache& cache) {
  for (const char* group : {"", "items", "slabs", "sizes", "settings"}) {
    Must(cache.Stats(group).status());
  }
  Must(cache.Stat("curr_items").status());
}

TEST_CASE("statistics answer while a writer is stopped in a write") {
  Play([](const std::string& path) {
    Cache cache = Open(path);
    ExpectUsable(cache);
    const PausedWrite write;
    const Child writer([&] { write.Run(cache); });
    write.Stop(writer);
    ReadEveryStatistic(cache);
    write.Resume(writer);
    ExpectNoRecovery(cache);
  });
}

// A flush reads none of the caller's memory, so no tripwire can pause it. But a
// process that does nothing else is inside one at most moments.
TEST_CASE("statistics answer while a writer is stopped in a flush") {
  Play([](const std::string& path) {
    Cache cache = Open(path);
    ExpectUsable(cache);
    const Shared<std::atomic<uint64_t>> flushes;
    const Child flusher([&] {
      for (;; ++*flushes) Must(cache.FlushAll());
    });
    std::mt19937 random(1);
    for (int round = 0; round < 50; ++round) {
      const uint64_t before = *flushes;
      Await([&] { return *flushes > before; }, "the flushes go on");
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 200));
      flusher.Stop();
      ReadEveryStatistic(cache);
      flusher.Continue();
    }
  });
}

TEST_CASE("statistics leave the recovery from a death to a write or a check") {
  for (const bool by_write : {false, true}) {
    CAPTURE(by_write);
    Play([&](const std::string& path) {
      Cache cache = Open(path);
      const PausedWrite write;
      Child writer([&] { write.Run(cache); });
      write.Kill(writer);
      ReadEveryStatistic(cache);
      Expect(*cache.Stat("recoveries") == 0, "statistics recover nothing");
      Must(by_write ? cache.Set(kContestedKey, OldValue()) : cache.Check());
      Expect(*cache.Stat("recoveries") == 1, "there was one recovery");
    });
  }
}

}  // namespace
}  // namespace slabcache::testing
