// Caches on the system's clocks. This program defines clock_gettime(), so it
// can move those clocks for itself alone.
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <ctime>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

using std::chrono::nanoseconds;

// While one exists, the clocks move only as it is told.
class Machine {
 public:
  Machine() { current = this; }
  ~Machine() { current = nullptr; }

  static inline Machine* current = nullptr;

  static nanoseconds Tick() {
    timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return nanoseconds(tick.tv_nsec);
  }

  void Run(nanoseconds time) { awake_ += time; }
  void Suspend(nanoseconds time) { asleep_ += time; }
  void ShiftWallClock(nanoseconds time) { wall_offset_ += time; }

  nanoseconds Read(clockid_t clock) const {
    if (clock == CLOCK_MONOTONIC_COARSE) return awake_ - awake_ % Tick();
    if (clock == CLOCK_BOOTTIME) return awake_ + asleep_;
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) {
      return awake_ + asleep_ + wall_offset_;
    }
    return awake_;
  }

 private:
  nanoseconds awake_ = 1000s;
  nanoseconds asleep_ = 0s;
  nanoseconds wall_offset_ = 1'800'000'000s;
};

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (Machine::current == nullptr) {
    return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  }
  const nanoseconds now = Machine::current->Read(clock);
  *time = {now / 1s, (now % 1s).count()};
  return 0;
}

TEST_CASE("setting the wall clock neither expires nor revives an item") {
  constexpr std::chrono::years kDecade(10);
  for (const Memory memory : {Memory::kPrivate, Memory::kFile}) {
    Machine machine;
    TestCache cache("-m 1", memory, Timing::kSystem);
    REQUIRE(cache.Put("long", 20, 1h));
    REQUIRE(cache.Put("short", 20, 1s));
    REQUIRE(cache.FlushAll(2h));
    machine.Run(2s);
    for (const auto jump : {kDecade, -kDecade, -kDecade, kDecade}) {
      const auto before = static_cast<int64_t>(cache.Count("time"));
      machine.ShiftWallClock(jump);
      machine.Run(1s);
      REQUIRE(std::chrono::seconds(cache.Count("time") - before) == jump + 1s);
      CHECK(cache.Listed() == std::map<std::string, int>{{"long", 1}});
    }
    CHECK(cache.Get("long")->ttl == 1h - 6s);
    CHECK_FALSE(cache.Holds("short"));
  }
}

TEST_CASE("time spent suspended counts") {
  Machine machine;
  TestCache cache("-m 1", Memory::kPrivate, Timing::kSystem);
  REQUIRE(cache.Put("hour", 20, 1h));
  REQUIRE(cache.Put("day", 20, 24h));
  machine.Suspend(2h);
  machine.Run(Machine::Tick());
  CHECK_FALSE(cache.Holds("hour"));
  CHECK(cache.Holds("day"));
}

TEST_CASE("an item expires never early, and at most a few ticks late") {
  Machine machine;
  TestCache cache("-m 1", Memory::kPrivate, Timing::kSystem);
  for (const Duration ttl : {1ms, 2ms, 500ms, 5000ms, 5001ms, 60'000ms}) {
    // Every phase of the coarse clock, which the cache last read earlier.
    for (auto phase = 0us; phase < 2 * Machine::Tick(); phase += 170us) {
      CAPTURE(ttl.count());
      CAPTURE(phase.count());
      cache.Touch("key", 1h);
      machine.Run(phase);
      REQUIRE(cache.Put("key", 20, ttl));
      machine.Run(ttl - 1ns);
      // A write with a short TTL brings the cache's time fully up to date.
      REQUIRE(cache.Put("other", 20, 1ms));
      REQUIRE(cache.Get("key")->ttl > 0ms);
      machine.Run(4 * Machine::Tick() + 1ms);
      REQUIRE_FALSE(cache.Holds("key"));
    }
  }
}

TEST_CASE("a flush within one tick parts earlier sets from later ones") {
  Machine machine;
  TestCache cache("-m 1", Memory::kPrivate, Timing::kSystem);
  REQUIRE(cache.Put("a", 20));
  REQUIRE(cache.FlushAll());
  REQUIRE(cache.Put("b", 20));
  CHECK_FALSE(cache.Holds("a"));
  CHECK(cache.Holds("b"));

  REQUIRE(cache.FlushAll(1ms));
  machine.Run(1ms);
  REQUIRE(cache.Put("c", 20));
  machine.Run(1s);
  CHECK_FALSE(cache.Holds("b"));
  CHECK(cache.Holds("c"));
}

TEST_CASE("a flush frees memory even in the cache's first millisecond") {
  const Machine machine;
  TestCache cache("-m 1 -M", Memory::kPrivate, Timing::kSystem);
  const uint64_t stored = cache.Fill('o', 4000);
  REQUIRE(cache.FlushAll());
  CHECK(cache.Fill('n', 4000) == stored);
}

}  // namespace
}  // namespace slabcache::testing
