#include "tests/sharing/scenario.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/namespaces.h"
#include "tests/support/scratch.h"

// Scenarios use the heap in signal handlers, and exit while threads run, on
// purpose. ThreadSanitizer would report the one, and sleep before the other.
extern "C" const char* __tsan_default_options() {
  return "report_signal_unsafe=0:atexit_sleep_ms=0";
}

namespace slabcache::testing {
namespace {

constexpr unsigned kPatienceSeconds = 10;

// The usual temporary folder is a tmpfs on many systems.
const char* FolderOnDisk() {
  const char* from_bazel = std::getenv("TEST_TMPDIR");
  return from_bazel != nullptr ? from_bazel : "/var/tmp";
}

int ExitCodeOf(const Scenario& scenario, FileSystem file_system) {
  const ScratchFolder folder(file_system == FileSystem::kDisk ? FolderOnDisk()
                                                              : "/dev/shm");
  Child player([&] {
    alarm(kPatienceSeconds);
    // doctest's handlers would report a child's crash as the whole program's.
    for (const int crash : {SIGABRT, SIGSEGV}) std::signal(crash, SIG_DFL);
    Expect(setpgid(0, 0) == 0, "the scenario gets a process group");
    AdoptOrphans();
    if (file_system == FileSystem::kOverlay) MountOverlay(folder.Path(""));
    scenario(folder.Path("cache"));
  });
  // Until the player is reaped, no other process group can take its number.
  siginfo_t ignored;
  TEMP_FAILURE_RETRY(waitid(P_PID, player.pid(), &ignored, WEXITED | WNOWAIT));
  kill(-player.pid(), SIGKILL);
  return player.Wait();
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, FileSystem file_system) {
  constexpr const char* kNames[] = {"tmpfs", "disk", "overlayfs"};
  return stream << kNames[static_cast<int>(file_system)];
}

void Play(const Scenario& scenario, FileSystem file_system) {
  CAPTURE(file_system);
  REQUIRE(ExitCodeOf(scenario, file_system) == Child::kSucceeded);
}

void PlayAll(const std::vector<NamedScenario>& scenarios,
             FileSystem file_system) {
  for (const NamedScenario& named : scenarios) {
    CHECK_MESSAGE(ExitCodeOf(named.scenario, file_system) == Child::kSucceeded,
                  named.name);
  }
}

void PlayOnTmpfsAndDisk(const Scenario& scenario) {
  Play(scenario, FileSystem::kTmpfs);
  Play(scenario, FileSystem::kDisk);
}

void PlayWithFileAndPrivate(const Scenario& scenario) {
  Play(scenario);
  INFO("with a private cache");
  Play([&](const std::string&) { scenario(""); });
}

Cache Open(const std::string& path, Eviction mode) {
  return path.empty() ? Cache::Open(Small(mode)).value()
                      : Cache::OpenFile(path, Small(mode)).value();
}

slabcache_status WriteStep(slabcache_t* cache, uint64_t step) {
  static constexpr char kValue[2000] = {};
  const uint64_t key = step % 1500;
  return slabcache_set(cache, &key, sizeof key, kValue,
                       step % 7 * sizeof kValue / 7, /*flags=*/0, /*ttl_ms=*/0);
}

void UseUpDescriptors() {
  const rlimit limit = {64, 64};
  Expect(setrlimit(RLIMIT_NOFILE, &limit) == 0, "the limit can be lowered");
  // They close on exec, since a new program needs some to start.
  while (fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) >= 0) continue;
  Expect(errno == EMFILE, "no descriptor is free");
}

void ExpectUsable(Cache& cache) {
  for (uint64_t step = 0; step < 2000; ++step) {
    Must(Status(WriteStep(cache.handle(), step)));
  }
  Must(cache.Check());
}

void ExpectNoRecovery(const Cache& cache) {
  Must(cache.Check());
  Expect(*cache.Stat("recoveries") == 0, "there was no recovery");
}

}  // namespace slabcache::testing
