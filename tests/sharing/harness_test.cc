// The harness does what the other tests rely on it to do.
#include <linux/magic.h>
#include <sched.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <string>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/interrupted_write.h"
#include "tests/sharing/namespaces.h"
#include "tests/sharing/scenario.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

std::string NamespaceOf(const std::string& kind) {
  return std::filesystem::read_symlink("/proc/self/ns/" + kind);
}

std::chrono::seconds Read(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec);
}

TEST_CASE("a container has namespaces of its own" *
          doctest::skip(!CanStartContainers())) {
  for (const std::string kind : {"pid", "mnt", "time", "user"}) {
    CAPTURE(kind);
    // ThreadSanitizer's thread rules a user namespace out.
    const bool has_threads =
        Child([] { _exit(unshare(CLONE_THREAD) == 0 ? 0 : 1); }).Wait() != 0;
    if (kind == "user" && has_threads) continue;
    const std::string ours = NamespaceOf(kind);
    Child container = StartContainer([&] {
      Expect(NamespaceOf(kind) != ours, "the namespace is new");
      Expect(std::filesystem::read_symlink("/proc/self") == "1",
             "/proc shows the container's process as number 1");
    });
    CHECK(container.Wait() == Child::kSucceeded);
  }
}

TEST_CASE("a container's clocks are ahead by their offsets" *
          doctest::skip(!CanStartContainers())) {
  const std::chrono::seconds monotonic = Read(CLOCK_MONOTONIC);
  const std::chrono::seconds boottime = Read(CLOCK_BOOTTIME);
  Child container = StartContainer(
      [&] {
        Expect((Read(CLOCK_MONOTONIC) - monotonic) / 1h == 5, "five hours");
        Expect((Read(CLOCK_BOOTTIME) - boottime) / 1h == 70, "seventy hours");
      },
      {.monotonic = 5h, .boottime = 70h});
  CHECK(container.Wait() == Child::kSucceeded);
}

TEST_CASE("a container ends as any child does" *
          doctest::skip(!CanStartContainers())) {
  auto hang = [] {
    for (;;) pause();
  };
  CHECK(StartContainer([] { _exit(3); }).Wait() == 3);
  CHECK(StartContainer(Die).Wait() == Child::kKilled);
  CHECK(StartContainer(hang).Kill() == Child::kKilled);
  CHECK(StartContainer([&] {
          ualarm(1000, 0);
          hang();
        }).Wait() == 128 + SIGALRM);
}

TEST_CASE("a scenario on overlayfs is on overlayfs" *
          doctest::skip(!CanMountOverlay())) {
  Play(
      [](const std::string& path) {
        const Cache cache = Open(path);
        struct statfs status = {};
        statfs(path.c_str(), &status);
        Expect(status.f_type == OVERLAYFS_SUPER_MAGIC, "the type is overlayfs");
      },
      FileSystem::kOverlay);
}

// Otherwise, tests that expect no recovery or no hang would prove nothing.
TEST_CASE("a paused write holds locks, which its kill leaves to be recovered") {
  PlayOnTmpfsAndDisk([](const std::string& path) {
    Cache cache = Open(path);
    const PausedWrite write;
    Child writer([&] { write.Run(Open(path)); });
    write.Kill(writer);
    ExpectCarriesOn(cache);
    Expect(*cache.Stat("recoveries") == 1, "there was one recovery");
  });
}

TEST_CASE("a newcomer waits for a paused write") {
  PlayOnTmpfsAndDisk([](const std::string& path) {
    const PausedWrite write;
    const Child writer([&] { write.Run(Open(path)); });
    write.ExpectNewcomerWaits(writer, path);
  });
}

}  // namespace
}  // namespace slabcache::testing
