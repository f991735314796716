// exit() destroys a static Cache while calls on it are in progress.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <functional>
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

// Opens a cache that exit() will close. Each process may call it once.
slabcache_t* OpenStatic(const std::string& path) {
  static const Cache cache = Open(path);
  return cache.handle();
}

void ExitOnSigterm() {
  std::signal(SIGTERM, [](int) { std::exit(0); });
}

// Runs a worker that must end by exit(0), while this process has the file open.
void ExpectHarmlessExit(const std::string& path,
                        const std::function<void()>& work,
                        const std::function<void(pid_t)>& meanwhile = {}) {
  Cache survivor = Open(path);
  Child worker([&] {
    work();
    Expect(false, "the worker calls exit()");
  });
  if (meanwhile) meanwhile(worker.pid());
  Expect(worker.Wait() == Child::kSucceeded, "the worker's status is 0");
  if (!path.empty()) ExpectCarriesOn(survivor);
}

constexpr int kThreads = 4;
std::atomic<uint64_t> calls[kThreads];

void ReadAndWrite(slabcache_t* cache, int thread) {
  char buffer[2000];
  for (uint64_t step = thread;; ++step, ++calls[thread]) {
    const uint64_t key = step % 100;
    const Status status(thread % 2 == 0
                            ? WriteStep(cache, step)
                            : slabcache_get(cache, &key, sizeof key, buffer,
                                            sizeof buffer, nullptr));
    Expect(!status.is_error() || status == SLABCACHE_CLOSED,
           "a call works, or says that the cache is closed");
    // With fewer cores than threads, each would otherwise wait long for one.
    if (step % 256 == 0) std::this_thread::yield();
  }
}

void AwaitMoreCalls() {
  for (const std::atomic<uint64_t>& count : calls) {
    const uint64_t before = count;
    Await([&] { return count > before + 10; }, "every thread goes on");
  }
}

void ExitBesideThreads(const std::string& path) {
  slabcache_t* cache = OpenStatic(path);
  for (int thread = 0; thread < kThreads; ++thread) {
    std::thread(ReadAndWrite, cache, thread).detach();
  }
  AwaitMoreCalls();
  std::exit(0);
}

TEST_CASE("exit() in a SIGTERM handler, halfway through a write") {
  PlayWithFileAndPrivate([](const std::string& path) {
    ExpectHarmlessExit(path, [&] {
      ExitOnSigterm();
      InterruptWrite(OpenStatic(path), [] { raise(SIGTERM); });
    });
  });
}

TEST_CASE("exit() in a SIGTERM handler, at any moment of a write") {
  std::mt19937 random(1);
  for (int round = 0; round < 15; ++round) {
    const std::chrono::microseconds delay(random() % 2000);
    PlayWithFileAndPrivate([&](const std::string& path) {
      const Event writing;
      ExpectHarmlessExit(
          path,
          [&] {
            ExitOnSigterm();
            slabcache_t* cache = OpenStatic(path);
            for (uint64_t step = 0; WriteStep(cache, step) == SLABCACHE_OK;
                 ++step) {
              writing.Announce();
            }
          },
          [&](pid_t worker) {
            writing.Await("the worker writes");
            std::this_thread::sleep_for(delay);
            kill(worker, SIGTERM);
          });
    });
  }
}

TEST_CASE("exit() beside detached threads that read and write") {
  for (int round = 0; round < 10; ++round) {
    PlayWithFileAndPrivate([](const std::string& path) {
      ExpectHarmlessExit(path, [&] { ExitBesideThreads(path); });
    });
  }
}

TEST_CASE("threads may go on calling a cache that exit() has closed") {
  PlayWithFileAndPrivate([](const std::string& path) {
    ExpectHarmlessExit(path, [&] {
      // Registered before the cache is made, so it runs after it is destroyed.
      std::atexit(AwaitMoreCalls);
      ExitBesideThreads(path);
    });
  });
}

TEST_CASE("any thread may open other caches while exit() is under way") {
  PlayWithFileAndPrivate([](const std::string& path) {
    ExpectHarmlessExit(path, [&] {
      std::atexit([] {
        std::thread([] { Open(""); }).join();
        AwaitMoreCalls();
        for (int i = 0; i < 10; ++i) Open("");
        AwaitMoreCalls();
      });
      ExitBesideThreads(path);
    });
  });
}

TEST_CASE("a close beside writing threads is not taken for a death") {
  Play([](const std::string& path) {
    const Cache survivor = Open(path);
    for (int round = 0; round < 30; ++round) {
      Child worker([&] { ExitBesideThreads(path); });
      Expect(worker.Wait() == Child::kSucceeded, "the worker's status is 0");
    }
    // A thread that loses its CPU at one of two instructions can still cause
    // one.
    Must(survivor.Check());
    Expect(survivor.GetStatistics()->recoveries <= 1,
           "closes leave no slot held");
  });
}

TEST_CASE(
    "a close beside reading threads leaves a file that passes its checksums") {
  Play(
      [](const std::string& path) {
        for (int round = 0; round < 10; ++round) {
          Child worker([&] { ExitBesideThreads(path); });
          Expect(worker.Wait() == Child::kSucceeded,
                 "the worker's status is 0");
        }
        Expect(Open(path).GetStatistics()->recoveries == 0,
               "no open had to rebuild it");
      },
      FileSystem::kDisk);
}

TEST_CASE("a closed handle says so, and does not report an empty cache") {
  PlayWithFileAndPrivate([](const std::string& path) {
    slabcache_t* cache = Open(path).handle();
    // Neither a second close nor a later handle takes its place.
    const Cache later = Open(path);
    slabcache_close(cache);
    Must(later.Check());
    uint64_t count = 0;
    int64_t now = 0;
    for (const slabcache_status status :
         {slabcache_stat(cache, "curr_items", &count),
          slabcache_stats_reset(cache), slabcache_get_time(cache, &now),
          slabcache_snapshot(cache, "unwritten"),
          slabcache_get(cache, "key", 3, nullptr, 0, nullptr),
          slabcache_set(cache, "key", 3, "", 0, 0, 0),
          slabcache_resize(cache, kMiB), slabcache_check(cache)}) {
      Expect(status == SLABCACHE_CLOSED,
             "the call says that the cache is closed");
    }
  });
}

TEST_CASE("exit() does not wait for a thread that waits for a lease") {
  PlayWithFileAndPrivate([](const std::string& path) {
    ExpectHarmlessExit(path, [&] {
      slabcache_t* cache = OpenStatic(path);
      auto begin_load = [cache] {
        constexpr int64_t kHourMs = 3'600'000;
        void* value = nullptr;
        uint64_t lease = 0;
        return slabcache_load_begin(cache, "row", 3, kHourMs, kHourMs, &value,
                                    nullptr, &lease);
      };
      auto misses = [cache] {
        uint64_t count = 0;
        Must(Status(slabcache_stat(cache, "get_misses", &count)));
        return count;
      };
      Expect(begin_load() == SLABCACHE_LEASED, "the first caller loads");
      const uint64_t before = misses();
      std::thread(begin_load).detach();
      Await([&] { return misses() > before; }, "the second caller waits");
      std::exit(0);
    });
  });
}

}  // namespace
}  // namespace slabcache::testing
