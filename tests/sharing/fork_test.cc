// A parent and its forked child share a handle, but live and die apart.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <thread>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/interrupted_write.h"
#include "tests/sharing/scenario.h"
#include "tests/sharing/users.h"

namespace slabcache::testing {
namespace {

// What befalls the parent between its open and its fork.
using Hardship = void (*)();

// A parent that opens the file and forks. Each then runs its part.
class Family {
 public:
  using Part = std::function<void(std::optional<Cache>&)>;

  Family(const std::string& path, Hardship hardship, const Part& parent_part,
         const Part& child_part)
      : parent_([&] {
          std::optional<Cache> cache = Open(path);
          hardship();
          *child_ = ForkSurvivor([&] { child_part(cache); });
          parent_part(cache);
        }) {}

  Child& parent() { return parent_; }
  // Waits for the parent to end.
  Child AdoptChild() {
    const int code = parent_.Wait();
    Expect(code == Child::kSucceeded || code == Child::kKilled,
           "the parent plays its part");
    return Child(child_->load());
  }

 private:
  const Shared<std::atomic<pid_t>> child_;
  Child parent_;
};

// Who first meets a dead writer's locks: its parent or child, or a third
// process while that relative is idle.
enum class Finder { kRelative, kOutsider };

void KillParentInWrite(const std::string& path, Hardship hardship,
                       Finder finder) {
  const PausedWrite write;
  const Event killed;
  Family family(
      path, hardship, [&](std::optional<Cache>& cache) { write.Run(*cache); },
      [&](std::optional<Cache>& cache) {
        killed.Await("the parent is killed");
        ExpectCarriesOn(*cache);
      });
  write.Kill(family.parent());
  Child child = family.AdoptChild();
  if (finder == Finder::kOutsider) {
    Cache cache = Open(path);
    ExpectCarriesOn(cache);
  }
  killed.Announce();
  Expect(child.Wait() == Child::kSucceeded, "the child carries on");
}

void KillChildInWrite(const std::string& path, Hardship hardship,
                      Finder finder) {
  const Event killed;
  const Event parents_turn;
  Child parent([&] {
    Cache cache = Open(path);
    hardship();
    const PausedWrite write;
    Child child([&] { write.Run(cache); });
    write.Kill(child);
    killed.Announce();
    parents_turn.Await("the parent's turn comes");
    ExpectCarriesOn(cache);
  });
  killed.Await("the child is killed");
  if (finder == Finder::kOutsider) {
    Cache cache = Open(path);
    ExpectCarriesOn(cache);
  }
  parents_turn.Announce();
  Expect(parent.Wait() == Child::kSucceeded, "the parent carries on");
}

void StopOrphanInWrite(const std::string& path, Hardship hardship) {
  const PausedWrite write;
  Family family(
      path, hardship, [](std::optional<Cache>&) { Die(); },
      [&](std::optional<Cache>& cache) { write.Run(*cache); });
  write.ExpectNewcomerWaits(family.AdoptChild(), path);
}

enum class Departure { kClose, kExit, kExec };

void LeaveAfterParent(const std::string& path, Hardship hardship,
                      Departure departure) {
  const Event leave;
  Family family(
      path, hardship, [](std::optional<Cache>& cache) { cache.reset(); },
      [&](std::optional<Cache>& cache) {
        leave.Await("the child is told to leave");
        if (departure == Departure::kExit) return;
        // A child that stops itself shows that it is done, and yet lives on.
        if (departure == Departure::kExec) {
          execl("/bin/sh", "sh", "-c", "kill -STOP $$", nullptr);
        } else {
          cache.reset();
          raise(SIGSTOP);
        }
      });
  Child child = family.AdoptChild();
  {
    const Cache cache = Open(path);
    Expect(cache.origin() == SLABCACHE_JOINED, "the child keeps the file open");
    leave.Announce();
    if (departure == Departure::kExit) {
      Expect(child.Wait() == Child::kSucceeded, "the child exits");
    } else {
      child.AwaitStop();
    }
  }
  Expect(Open(path).origin() == SLABCACHE_REOPENED, "the child has let go");
}

void PlayEach(Hardship hardship) {
  auto with = [hardship](auto play, auto... choices) -> Scenario {
    return [=](const std::string& path) { play(path, hardship, choices...); };
  };
  PlayAll({
      {"the child survives its parent's kill",
       with(KillParentInWrite, Finder::kRelative)},
      {"an outsider survives the parent's kill",
       with(KillParentInWrite, Finder::kOutsider)},
      {"the parent survives its child's kill",
       with(KillChildInWrite, Finder::kRelative)},
      {"an outsider survives the child's kill",
       with(KillChildInWrite, Finder::kOutsider)},
      {"an orphan is not taken for dead", with(StopOrphanInWrite)},
      {"the file is open until the child closes it",
       with(LeaveAfterParent, Departure::kClose)},
      {"the file is open until the child exits",
       with(LeaveAfterParent, Departure::kExit)},
      {"the file is open until the child calls exec",
       with(LeaveAfterParent, Departure::kExec)},
  });
}

TEST_CASE("a fork") {
  PlayEach([] {});
}

TEST_CASE("a fork with no free descriptor") { PlayEach(UseUpDescriptors); }

TEST_CASE("a fork after root is dropped" * doctest::skip(!CanDropRoot())) {
  PlayEach(DropRoot);
}

// A snapshot reads the clock between batches of keys. Each time, this clock
// fills the cache with items of another size, so that the copy outgrows its
// file and the snapshot has to start again with a larger one.
struct ChurningClock {
  static int64_t Read(void* context) {
    auto& self = *static_cast<ChurningClock*>(context);
    if (std::this_thread::get_id() == self.snapshotter) {
      std::thread([&self] { self.Refill(); }).join();
    }
    return 0;
  }
  void Refill() {
    const std::string value(100 + 37 * (refills++ % 20), 'v');
    for (size_t bytes = 0; bytes < kMiB; bytes += value.size(), ++key) {
      slabcache_set(cache, &key, sizeof key, value.data(), value.size(), 0, 0);
    }
  }

  slabcache_t* cache = nullptr;
  std::thread::id snapshotter;
  size_t refills = 0;
  uint64_t key = 0;
};

TEST_CASE("a fork does not deadlock with a snapshot that outgrows its file") {
  Play([](const std::string& path) {
    ChurningClock clock;
    Must(Status(slabcache_open_with_clock(nullptr, "-m 1", ChurningClock::Read,
                                          &clock, &clock.cache)));
    clock.snapshotter = std::this_thread::get_id();
    std::jthread forker([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) Child([] {}).Wait();
    });
    for (int round = 0; round < 10; ++round) {
      Must(Status(slabcache_snapshot(clock.cache, path.c_str())));
    }
    forker = {};
    const Cache copy = Cache::OpenFile(path).value();
    Must(copy.Check());
    Expect(copy.GetSettings()->memory_limit == kMiB, "it has the same limit");
    slabcache_close(clock.cache);
  });
}

std::function<void()> in_fork_handler;
void RunForkHandler() {
  if (in_fork_handler) in_fork_handler();
}

// Before any cache is opened.
const int kRegistered =
    pthread_atfork(RunForkHandler, RunForkHandler, RunForkHandler);

TEST_CASE("the program's own fork handlers may use, open and close caches") {
  REQUIRE(kRegistered == 0);
  PlayWithFileAndPrivate([](const std::string& path) {
    Cache cache = Open(path);
    in_fork_handler = [&] {
      Must(cache.Set("key", "value"));
      Must(Open(path).Check());
    };
    Expect(Child([] {}).Wait() == Child::kSucceeded, "the fork completes");
  });
}

TEST_CASE("a child forked during an open or close blocks no later open") {
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    const std::chrono::microseconds delay(random() % 2000);
    Play([&](const std::string& path) {
      Child parent([&] {
        const Event opened;
        std::thread([&] {
          for (;; opened.Announce()) Open(path);
        }).detach();
        opened.Await("the thread opens and closes");
        std::this_thread::sleep_for(delay);
        ForkSurvivor(pause);
        Die();
      });
      Expect(parent.Wait() == Child::kKilled, "the parent forks and dies");
      Must(Open(path).Set("key", "value"));
      Expect(Open(path).Get("key").ok(), "the item outlasts a close");
    });
  }
}

}  // namespace
}  // namespace slabcache::testing
