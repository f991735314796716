#include "platform/process.h"

#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include <cerrno>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "platform/clock.h"
#include "platform/file.h"
#include "platform/system_error.h"

namespace slabcache::internal {

bool HasProcessEnded(uint32_t id) {
  if (kill(static_cast<pid_t>(id), 0) != 0) return errno == ESRCH;
  // A child lingers until its parent waits for it, which this leaves undone.
  siginfo_t child = {};
  return waitid(P_PID, id, &child, WEXITED | WNOHANG | WNOWAIT) == 0 &&
         child.si_pid != 0;
}

bool IsInParentsPidNamespace() { return getppid() != 0; }

uint32_t EffectiveUser() { return geteuid(); }

uint64_t RandomNumber() {
  uint64_t number = 0;
  if (getentropy(&number, sizeof number) == 0) return number;
  // A sandbox may forbid the call. Callers need numbers that differ.
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return (UnixNanoseconds() ^ ProcessId() << 40) * kGoldenRatio;
}

// POSIX has no such thing, so each system needs a way of its own.
absl::StatusOr<std::string> BootId() {
  std::string text(64, '\0');
#ifdef __APPLE__
  size_t size = text.size();
  if (sysctlbyname("kern.bootsessionuuid", text.data(), &size, nullptr, 0) == 0)
    return text;
  return absl::UnavailableError(
      SystemError("read kern.bootsessionuuid").message());
#else
  constexpr char kPath[] = "/proc/sys/kernel/random/boot_id";
  const absl::StatusOr<File> file = File::Open(kPath, File::Mode::kRead);
  const absl::Status status =
      file.ok() ? file->Read(0, text.data(), text.size()).status()
                : file.status();
  if (status.ok()) return text;
  return absl::UnavailableError(absl::StrCat(kPath, ": ", status.message()));
#endif
}

}  // namespace slabcache::internal
