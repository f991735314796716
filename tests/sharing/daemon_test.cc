// A process that closes every descriptor, as a daemon does, with a cache open.
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/interrupted_write.h"
#include "tests/sharing/namespaces.h"
#include "tests/sharing/scenario.h"

namespace slabcache::testing {
namespace {

// The standard streams stay, for the test's own messages.
constexpr int kFirstDescriptor = STDERR_FILENO + 1;
// More than a test ever has open.
constexpr int kDescriptorLimit = 128;

void CloseEveryDescriptor() {
  for (int number = kFirstDescriptor; number < kDescriptorLimit; ++number) {
    close(number);
  }
}

Cache OpenAsDaemon(const std::string& path) {
  Cache cache = Open(path);
  CloseEveryDescriptor();
  return cache;
}

void StopForkedDaemon(const std::string& path) {
  const Cache cache = Open(path);
  const PausedWrite write;
  const Child daemon([&] {
    CloseEveryDescriptor();
    write.Run(cache);
  });
  write.ExpectNewcomerWaits(daemon, path);
}

void StopLoneDaemon(const std::string& path) {
  const PausedWrite write;
  const Child daemon([&] { write.Run(OpenAsDaemon(path)); });
  write.ExpectNewcomerWaits(daemon, path);
}

void ReopenBesideDaemon(const std::string& path) {
  const Event detached;
  const Event reopened;
  Child daemon([&] {
    Cache cache = OpenAsDaemon(path);
    Must(cache.Set("visits", "daemon"));
    detached.Announce();
    reopened.Await("the file is reopened");
    Must(cache.Append("visits", " daemon"));
  });
  detached.Await("the daemon closes its descriptors");
  Must(Open(path).Append("visits", " first"));
  Cache cache = Open(path);
  Must(cache.Append("visits", " second"));
  reopened.Announce();
  Expect(daemon.Wait() == Child::kSucceeded, "the daemon goes on working");
  Expect(cache.Get("visits")->value == "daemon first second daemon",
         "everyone shares one cache");
  ExpectUsable(cache);
}

void KillBesideDaemon(const std::string& path) {
  const Event detached;
  const PausedWrite write;
  Child writer([&] {
    detached.Await("the daemon closes its descriptors");
    write.Run(Open(path));
  });
  Cache cache = OpenAsDaemon(path);
  detached.Announce();
  write.Kill(writer);
  ExpectCarriesOn(cache);
}

void ReuseDescriptors(const std::string& path) {
  const std::string log = path + ".log";
  std::optional<Cache> cache = OpenAsDaemon(path);
  // Leaves the library some numbers, should it want to open the file again.
  constexpr int kReusedLimit = kDescriptorLimit / 2;
  for (int number = kFirstDescriptor; number < kReusedLimit; ++number) {
    Expect(open(log.c_str(), O_RDWR | O_CREAT, 0600) == number,
           "the log takes each number");
  }
  auto expect_log_untouched = [&] {
    for (int number = kFirstDescriptor; number < kReusedLimit; ++number) {
      Expect(std::filesystem::equivalent(
                 "/proc/self/fd/" + std::to_string(number), log),
             "each descriptor is still the log's");
    }
    Expect(std::filesystem::is_empty(log), "nothing was written to the log");
  };
  ExpectUsable(*cache);
  Expect(Child(expect_log_untouched).Wait() == Child::kSucceeded,
         "a fork spares the log");
  cache.reset();
  expect_log_untouched();
}

// The new handle's descriptors have the old one's numbers, and its file too.
void ReplaceHandle(const std::string& path) {
  // On overlayfs, an idle daemon alone cannot keep the file from looking
  // crashed.
  const Cache keeper = Open(path);
  const PausedWrite write;
  const Child daemon([&] {
    CloseEveryDescriptor();  // So that both opens get the lowest numbers.
    std::optional<Cache> old_handle = OpenAsDaemon(path);
    const Cache new_handle = Open(path);
    old_handle.reset();
    write.Run(new_handle);
  });
  write.ExpectNewcomerWaits(daemon, path);
}

void PlayEach(FileSystem file_system) {
  PlayAll(
      {{"stopped in a write, it is not taken for dead", StopForkedDaemon},
       {"it is not taken for dead when it is the only user", StopLoneDaemon},
       {"it goes on after the others close and reopen the file",
        ReopenBesideDaemon},
       {"it survives another's kill", KillBesideDaemon},
       {"its fork and close spare a file that has the old numbers",
        ReuseDescriptors},
       {"its close spares a newer handle of the same file", ReplaceHandle}},
      file_system);
}

// Neither it nor its workers can open the file again.
Cache OpenAndLoseFile(const std::string& path) {
  Cache cache = OpenAsDaemon(path);
  std::filesystem::rename(path, path + ".moved");
  return cache;
}

TEST_CASE("a daemon that cannot reopen the file survives its worker's kill") {
  PlayOnTmpfsAndDisk([](const std::string& path) {
    Cache cache = OpenAndLoseFile(path);
    const PausedWrite write;
    Child worker([&] { write.Run(cache); });
    write.Kill(worker);
    Expect(Child([&] { ExpectCarriesOn(cache); }).Wait() == Child::kSucceeded,
           "the next worker recovers the cache");
    ExpectCarriesOn(cache);
  });
}

TEST_CASE(
    "such a daemon's worker keeps the file in use, and is not taken for dead") {
  PlayOnTmpfsAndDisk([](const std::string& path) {
    const PausedWrite write;
    const Shared<std::atomic<pid_t>> pid;
    Child daemon([&] {
      const Cache cache = OpenAndLoseFile(path);
      *pid = ForkSurvivor([&] { write.Run(cache); });
    });
    Expect(daemon.Wait() == Child::kSucceeded, "the daemon forks and exits");
    write.ExpectNewcomerWaits(Child(pid->load()), path + ".moved");
  });
}

TEST_CASE("such a daemon's kill hangs neither its worker nor a newcomer") {
  Play([](const std::string& path) {
    const PausedWrite write;
    const Event killed;
    const Shared<std::atomic<pid_t>> pid;
    Child daemon([&] {
      Cache cache = OpenAndLoseFile(path);
      *pid = ForkSurvivor([&] {
        killed.Await("the daemon is killed");
        ExpectCarriesOn(cache);
      });
      write.Run(cache);
    });
    write.Kill(daemon);
    Cache newcomer = Open(path + ".moved");
    Expect(Says(newcomer.Check(), "cannot tell"), "the newcomer gets an error");
    killed.Announce();
    Expect(Child(pid->load()).Wait() == Child::kSucceeded,
           "the worker recovers the cache");
    ExpectCarriesOn(newcomer);
  });
}

TEST_CASE("such a daemon follows when the cache grows") {
  PlayOnTmpfsAndDisk([](const std::string& path) {
    Cache cache = OpenAndLoseFile(path);
    InProcesses(1, [&](int) { Must(Open(path + ".moved").Resize(4 * kMiB)); });
    ExpectUsable(cache);
    Expect(cache.GetSettings()->memory_limit == 4 * kMiB,
           "it has the new limit");
  });
}

TEST_CASE("a daemon on tmpfs") { PlayEach(FileSystem::kTmpfs); }

TEST_CASE("a daemon on disk") { PlayEach(FileSystem::kDisk); }

TEST_CASE("a daemon on overlayfs" * doctest::skip(!CanMountOverlay())) {
  PlayEach(FileSystem::kOverlay);
}

}  // namespace
}  // namespace slabcache::testing
