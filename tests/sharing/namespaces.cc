#include "tests/sharing/namespaces.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "tests/support/scratch.h"

namespace slabcache::testing {
namespace {

void Require(bool succeeded, const std::string& step) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), step);
}

void WriteSetting(const std::string& name, const std::string& text) {
  std::ofstream file("/proc/self/" + name);
  file << text << std::flush;
  Require(file.good(), "writing " + name);
}

// Makes this process root of a new user namespace, or returns false.
bool EnterUserNamespace() {
  const std::string user = std::to_string(geteuid());
  const std::string group = std::to_string(getegid());
  if (unshare(CLONE_NEWUSER) != 0) return false;
  WriteSetting("setgroups", "deny");
  WriteSetting("uid_map", "0 " + user + " 1");
  WriteSetting("gid_map", "0 " + group + " 1");
  return true;
}

void EnterMountNamespace() {
  // Only root can do without a user namespace.
  Require(unshare(CLONE_NEWNS) == 0 ||
              (EnterUserNamespace() && unshare(CLONE_NEWNS) == 0),
          "making a mount namespace");
  Require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0,
          "making mounts private");
}

bool CanMount(const std::function<void(const std::string&)>& mount_over) {
  const ScratchFolder folder("/dev/shm");
  return Child([&] { mount_over(folder.Path("")); }).Wait() ==
         Child::kSucceeded;
}

}  // namespace

void PrepareNamespaces(const ClockOffsets& offsets) {
  // A process with threads gets EINVAL, and ThreadSanitizer starts one in every
  // child. There, root's containers have only the other three namespaces.
  Require(EnterUserNamespace() || errno == EINVAL, "making a user namespace");
  Require(unshare(CLONE_NEWPID | CLONE_NEWTIME) == 0,
          "making PID and time namespaces");
  for (const auto& [clock, offset] :
       {std::pair{"monotonic ", offsets.monotonic},
        {"boottime ", offsets.boottime}}) {
    if (offset.count() == 0) continue;
    WriteSetting("timens_offsets",
                 clock + std::to_string(offset.count()) + " 0");
  }
}

// A launcher makes the namespaces, forks into them and exits. That leaves the
// container's process as the caller's own child, to signal and to wait for.
Child StartContainer(const std::function<void()>& body,
                     const ClockOffsets& offsets) {
  AdoptOrphans();
  const Shared<std::atomic<pid_t>> pid;
  const Event adopted;
  Child launcher([&] {
    PrepareNamespaces(offsets);
    *pid = ForkSurvivor([&] {
      // Process 1 ignores a signal for which it has no handler.
      std::signal(SIGALRM, [](int) { _exit(128 + SIGALRM); });
      adopted.Await("the launcher exits");
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      EnterMountNamespace();
      Require(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC,
                    nullptr) == 0,
              "mounting /proc");
      body();
    });
  });
  Expect(launcher.Wait() == Child::kSucceeded, "the container starts");
  adopted.Announce();
  return Child(pid->load());
}

void MountTmpfs(const std::string& folder, unsigned long flags,
                const char* options) {
  EnterMountNamespace();
  Require(mount("tmpfs", folder.c_str(), "tmpfs", flags, options) == 0,
          "mounting tmpfs");
}

void MountOverlay(const std::string& folder) {
  // On a tmpfs of their own, the layers leave nothing to clean up.
  MountTmpfs(folder, 0, "mode=700");
  std::string options;
  for (const char* layer : {"lowerdir", "upperdir", "workdir"}) {
    const std::string path = std::filesystem::path(folder) / layer;
    std::filesystem::create_directory(path);
    options.append(options.empty() ? "" : ",").append(layer).append("=" + path);
  }
  Require(mount("overlay", folder.c_str(), "overlay", 0, options.c_str()) == 0,
          "mounting overlayfs");
}

bool CanStartContainers() {
  static const bool can = Child([] {
                            _exit(StartContainer([] {}).Wait());
                          }).Wait() == Child::kSucceeded;
  return can;
}

bool CanMountTmpfs() {
  static const bool can =
      CanMount([](const std::string& folder) { MountTmpfs(folder, 0, ""); });
  return can;
}

bool CanMountOverlay() {
  static const bool can = CanMount(MountOverlay);
  return can;
}

}  // namespace slabcache::testing
