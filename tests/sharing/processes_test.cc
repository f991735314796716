// Several processes on one cache: opening, forking, counting and loading.
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string>
#include <thread>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"
#include "tests/support/values.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;
using Counter = Shared<std::atomic<int>>;

void Gather(const Counter& arrived, int count) {
  ++*arrived;
  Await([&] { return *arrived >= count; }, "everyone arrives");
}

// A child that holds the lease on "row" until it is killed.
class StuckLoader : public Child {
 public:
  StuckLoader(Cache& cache, const Counter& started)
      : Child([&] {
          Must(cache
                   .GetOrLoad(
                       "row",
                       [&] {
                         ++*started;
                         pause();
                         return "never";
                       },
                       {}, 1h)
                   .status());
        }) {
    Await([&] { return *started > 0; }, "the loader starts");
  }
};

TEST_CASE("processes that race to open a new path get one cache") {
  constexpr int kRacers = 6;
  for (int round = 0; round < 10; ++round) {
    const CachePath file;
    const Counter arrived;
    const Counter creators;
    InProcesses(kRacers, [&](int racer) {
      Gather(arrived, kRacers);
      Cache cache = file.Open(Small());
      if (cache.origin() == SLABCACHE_CREATED) ++*creators;
      Must(cache.Set(std::to_string(racer), "here"));
    });
    CHECK(*creators == 1);
    const Cache cache = file.Open();
    CHECK(cache.origin() == SLABCACHE_REOPENED);
    CHECK(ContentsOf(cache).size() == kRacers);
  }
}

TEST_CASE("a racer whose options are bad takes nobody's cache away") {
  for (int round = 0; round < 10; ++round) {
    const CachePath file;
    const Counter arrived;
    InProcesses(4, [&](int racer) {
      Gather(arrived, 4);
      if (racer % 2 == 0) {
        Expect(!file.TryOpen({.growth_factor = 1}), "bad options are refused");
      } else {
        Must(file.Open(Small()).Set(std::to_string(racer), "here"));
      }
    });
    CHECK(ContentsOf(file.Open()).size() == 2);
  }
}

TEST_CASE("opens and closes that overlap lose nothing and need no recovery") {
  const CachePath file;
  Must(file.Open(Small()).Set("count", "0"));
  InProcesses(2, [&](int) {
    InThreads(2, [&](int) {
      for (int i = 0; i < 25; ++i)
        Must(file.Open().Increment("count").status());
    });
  });
  const Cache cache = file.Open();
  CHECK(cache.Get("count")->value == "100");
  CHECK(*cache.Stat("recoveries") == 0);
}

TEST_CASE("after fork, a file cache is shared and a private one is a copy") {
  const CachePath file;
  Cache shared = file.Open(Small());
  Cache copied = Cache::Open(Small()).value();
  for (Cache* cache : {&shared, &copied}) Must(cache->Set("key", "parent"));
  InProcesses(1, [&](int) {
    for (Cache* cache : {&shared, &copied})
      Must(cache->Append("key", "+child"));
    Expect(copied.Get("key")->value == "parent+child", "the copy works");
  });
  CHECK(shared.Get("key")->value == "parent+child");
  CHECK(copied.Get("key")->value == "parent");
}

TEST_CASE("a fork among writing threads leaves the child a sound cache") {
  for (const Eviction mode : kModes) {
    for (const bool shared : {false, true}) {
      const CachePath file;
      Cache cache =
          shared ? file.Open(Small(mode)) : Cache::Open(Small(mode)).value();
      Must(cache.Set("mine", "0"));
      auto write = [&cache](const std::stop_token& stop) {
        for (uint64_t i = 0; !stop.stop_requested(); ++i) {
          const std::string key = std::to_string(i % 300);
          cache.Set(key, MakeValue(key, i, 16 + i % 7 * 300));
        }
      };
      const std::jthread writers[] = {std::jthread(write), std::jthread(write)};
      for (int round = 0; round < 4; ++round) {
        InProcesses(1, [&](int) {
          Must(cache.Check());
          Must(cache.Set("mine", "1"));
          for (int i = 0; i < 300; ++i) {
            const std::string key = std::to_string(i);
            const Result<Item> item = cache.Get(key);
            Expect(!item || VersionOf(key, item->value), "no value is torn");
          }
        });
      }
      CHECK(*cache.Stat("recoveries") == 0);
    }
  }
}

TEST_CASE("of a handle's forked copies, only the last closes the file") {
  const CachePath file;
  std::optional<Cache> cache = file.Open(Small());
  const Counter parent_closed;
  SUBCASE("the parent") {
    InProcesses(2, [&](int) { cache.reset(); });
    CHECK(file.Open().origin() == SLABCACHE_JOINED);
    CHECK(cache->Set("last", "word"));
    cache.reset();
  }
  SUBCASE("a child") {
    Child child([&] {
      Await([&] { return *parent_closed > 0; }, "the parent closes");
      Must(cache->Set("last", "word"));
      cache.reset();
    });
    cache.reset();
    CHECK(file.Open().origin() == SLABCACHE_JOINED);
    ++*parent_closed;
    CHECK(child.Wait() == Child::kSucceeded);
  }
  SUBCASE("the parent, after a child that never closed") {
    InProcesses(1, [&](int) { Must(cache->Set("last", "word")); });
    cache.reset();
  }
  const Cache reopened = file.Open();
  CHECK(reopened.origin() == SLABCACHE_REOPENED);
  CHECK(reopened.Get("last")->value == "word");
}

TEST_CASE("a program that a user of the cache starts does not hold it open") {
  const CachePath file;
  std::optional<Cache> cache = file.Open(Small());
  Subprocess program({"cat"});
  program.Write("started\n");
  program.ReadUntil("\n");
  cache.reset();
  CHECK(file.Open().origin() == SLABCACHE_REOPENED);
}

TEST_CASE("four processes lose no increment, and no compare-and-swap") {
  constexpr int kEach = 3000;
  for (const Eviction mode : kModes) {
    CAPTURE(mode);
    const CachePath file;
    for (const char* key : {"counted", "swapped"}) {
      Must(file.Open(Small(mode)).Set(key, "0"));
    }
    const Counter arrived;
    InProcesses(4, [&](int) {
      Cache cache = file.Open();
      Gather(arrived, 4);
      for (int i = 0; i < kEach; ++i) Must(cache.Increment("counted").status());
      for (int done = 0; done < kEach;) {
        const Item item = cache.Get("swapped").value();
        // However few the cores, some other process gets in between.
        if (done % 500 == 0) std::this_thread::yield();
        const std::string next = std::to_string(std::stoi(item.value) + 1);
        done += cache.CompareAndSwap("swapped", next, item.cas) ? 1 : 0;
      }
    });
    const Cache cache = file.Open();
    CHECK(cache.Get("counted")->value == std::to_string(4 * kEach));
    CHECK(cache.Get("swapped")->value == std::to_string(4 * kEach));
    CHECK(*cache.Stat("incr_hits") == 4 * kEach);
  }
}

TEST_CASE("when many processes miss one key, one loads it") {
  const CachePath file;
  Cache cache = file.Open(Small());
  const Counter loads;
  InProcesses(4, [&](int) {
    auto load = [&] {
      ++*loads;
      Await([&] { return *cache.Stat("get_misses") >= 4; }, "everyone misses");
      return "loaded";
    };
    Expect(cache.GetOrLoad("row", load, {}, 1h)->value == "loaded",
           "everyone gets the value");
  });
  CHECK(*loads == 1);
}

TEST_CASE("another process's store, delete or flush revokes a lease") {
  const CachePath file;
  Cache cache = file.Open(Small());
  std::function<void()> revoke;
  Contents expected;
  SUBCASE("store") {
    revoke = [&] { file.Open().Set("row", "fresh"); };
    expected["row"] = "fresh";
  }
  SUBCASE("delete") {
    revoke = [&] { file.Open().Delete("row"); };
  }
  SUBCASE("flush") {
    revoke = [&] { file.Open().FlushAll(); };
  }
  const uint64_t lease = cache.BeginLoad("row", 1h)->lease;
  InProcesses(1, [&](int) { revoke(); });
  CHECK(cache.FinishLoad("row", "stale", lease) == SLABCACHE_NOT_STORED);
  CHECK(ContentsOf(cache) == expected);
}

TEST_CASE("a loader that dies, stalls or throws holds nobody up") {
  const CachePath file;
  ManualClock clock;
  Cache cache = file.Open(Small(), &clock);
  const Counter started;
  StuckLoader loader(cache, started);
  CHECK(cache.BeginLoad("row", 1h, 5ms).status() == SLABCACHE_BUSY);
  CHECK(cache.GetOrLoad("row", [] { return "own"; }, {}, 5ms)->value == "own");

  SUBCASE("it dies while another waits, and is not reaped") {
    const uint64_t misses = *cache.Stat("get_misses");
    Child waiter([&] { Must(cache.BeginLoad("row", 1h, 1h).status()); });
    Await([&] { return *cache.Stat("get_misses") > misses; }, "a waiter");
    kill(loader.pid(), SIGKILL);
    CHECK(waiter.Wait() == Child::kSucceeded);
  }
  SUBCASE("its lease lapses") { clock.Advance(1h); }
  SUBCASE("the next one throws") {
    loader.Kill();
    CHECK_THROWS_AS(
        (void)cache.GetOrLoad("row", []() -> std::string { throw 1; }), int);
  }
  InProcesses(1, [&](int) {
    Must(cache.FinishLoad("row", "loaded", cache.BeginLoad("row", 1h)->lease));
  });
  CHECK(cache.Get("row")->value == "loaded");
}

TEST_CASE("a restarted process with its old id does not inherit its lease") {
  const CachePath file;
  const CachePath crashed;
  Cache cache = file.Open(Small());
  CHECK(cache.BeginLoad("row", 1h));
  crashed.Write(file.Read());
  CHECK(crashed.Open().BeginLoad("row", 1h));
}

TEST_CASE("a forked copy of a private cache does not wait for the parent") {
  Cache cache = Cache::Open(Small()).value();
  const uint64_t lease = cache.BeginLoad("row", 1h)->lease;
  InProcesses(1, [&](int) { Must(cache.BeginLoad("row", 1h).status()); });
  CHECK(cache.FinishLoad("row", "loaded", lease));
}

}  // namespace
}  // namespace slabcache::testing
