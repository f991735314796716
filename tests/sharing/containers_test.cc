// Processes in separate PID, user, mount and time namespaces share one file.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/interrupted_write.h"
#include "tests/sharing/namespaces.h"
#include "tests/sharing/scenario.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

void ExpectSuccess(Child container) {
  Expect(container.Wait() == Child::kSucceeded, "the container succeeds");
}

// All of them have process id 1, so a lock that named its holder by that would
// let several in.
void CountTogether(const std::string& path) {
  constexpr int kContainers = 3;
  constexpr int kEach = 2000;
  Cache cache = Open(path);
  Must(cache.Set("count", "0"));
  const Shared<std::atomic<int>> joined;
  std::vector<Child> containers;
  for (int i = 0; i < kContainers; ++i) {
    containers.push_back(StartContainer([&] {
      Cache own = Open(path);
      ++*joined;
      Await([&] { return *joined == kContainers; }, "everyone joins");
      for (int j = 0; j < kEach; ++j) Must(own.Increment("count").status());
    }));
  }
  for (Child& container : containers) ExpectSuccess(std::move(container));
  Expect(cache.Get("count")->value == std::to_string(kContainers * kEach),
         "no increment is lost");
  ExpectNoRecovery(cache);
}

void KillInWrite(const std::string& path) {
  const Event joined;
  const Event killed;
  const PausedWrite write;
  Child survivor = StartContainer([&] {
    Cache cache = Open(path);
    joined.Announce();
    killed.Await("the writer is killed");
    ExpectCarriesOn(cache);
    Expect(*cache.Stat("recoveries") == 1, "there was one recovery");
  });
  joined.Await("the survivor opens the file");
  Child writer = StartContainer([&] { write.Run(Open(path)); });
  write.Kill(writer);
  killed.Announce();
  ExpectSuccess(std::move(survivor));
}

void StopInWrite(const std::string& path) {
  const PausedWrite write;
  write.ExpectNewcomerWaits(StartContainer([&] { write.Run(Open(path)); }),
                            path);
}

void KillLoader(const std::string& path) {
  const Event leased;
  const Event refused;
  Child loader = StartContainer([&] {
    Cache cache = Open(path);
    Must(cache.BeginLoad("row", 1h).status());
    leased.Announce();
    pause();
  });
  leased.Await("the loader takes the lease");
  Child waiter = StartContainer([&] {
    Cache cache = Open(path);
    Expect(cache.BeginLoad("row", 1h, 20ms).status() == SLABCACHE_BUSY,
           "a live container's lease stands");
    refused.Announce();
    Must(cache.BeginLoad("row", 1h, 1h).status());
  });
  refused.Await("the waiter is refused");
  loader.Kill();
  ExpectSuccess(std::move(waiter));
}

void PlayEach(FileSystem file_system) {
  PlayAll({{"they lose no increment", CountTogether},
           {"one survives another's kill", KillInWrite},
           {"a stopped one is not taken for dead", StopInWrite},
           {"a lease lasts as long as its container", KillLoader}},
          file_system);
}

TEST_CASE("containers on tmpfs" * doctest::skip(!CanStartContainers())) {
  PlayEach(FileSystem::kTmpfs);
}

TEST_CASE("containers on disk" * doctest::skip(!CanStartContainers())) {
  PlayEach(FileSystem::kDisk);
}

TEST_CASE("containers on overlayfs" *
          doctest::skip(!CanStartContainers() || !CanMountOverlay())) {
  PlayEach(FileSystem::kOverlay);
}

// Each offset is hours from the others, so a TTL read on a wrong clock is too.
constexpr ClockOffsets kAhead = {.monotonic = 5h, .boottime = 70h};
constexpr ClockOffsets kOtherwiseAhead = {.monotonic = 90h, .boottime = 20h};

// Adds an item that lasts an hour, and checks the time left on all of them.
void Visit(Cache cache, size_t earlier_visits) {
  Must(cache.Set(std::to_string(earlier_visits), "value", {.ttl = 1h}));
  for (size_t visit = 0; visit <= earlier_visits; ++visit) {
    const Result<Item> item = cache.Get(std::to_string(visit));
    Expect(item && item->ttl > 50min && item->ttl < 61min,
           "each item has about an hour left");
  }
}

void VisitOnEachClock(const std::string& path) {
  ExpectSuccess(StartContainer([&] { Visit(Open(path), 0); }, kAhead));
  Visit(Open(path), 1);
  ExpectSuccess(StartContainer([&] { Visit(Open(path), 2); }, kOtherwiseAhead));
  Visit(Open(path), 3);
}

void VisitWhileHostHasItOpen(const std::string& path) {
  const Cache cache = Open(path);
  VisitOnEachClock(path);
}

void VisitWhileContainerHasItOpen(const std::string& path) {
  const Event created;
  const Child creator = StartContainer(
      [&] {
        const Cache cache = Open(path);
        created.Announce();
        pause();
      },
      kOtherwiseAhead);
  created.Await("the container creates the file");
  VisitOnEachClock(path);
}

// With /proc hidden, the child cannot look its clock's offset up.
void VisitWithInheritedHandle(const std::string& path) {
  Cache cache = Open(path);
  Must(cache.Set("0", "value", {.ttl = 1h}));
  PrepareNamespaces(kAhead);
  MountTmpfs("/proc", 0, "");
  ExpectSuccess(Child([&] { Visit(std::move(cache), 1); }));
  Visit(std::move(cache), 2);
}

TEST_CASE("containers whose clocks differ agree on TTLs" *
          doctest::skip(!CanStartContainers())) {
  PlayAll(
      {{"taking turns with the file", VisitOnEachClock},
       {"while the host has it open", VisitWhileHostHasItOpen},
       {"while a container has it open", VisitWhileContainerHasItOpen},
       {"with an inherited handle and no /proc", VisitWithInheritedHandle}});
}

}  // namespace
}  // namespace slabcache::testing
