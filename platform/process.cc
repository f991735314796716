#include "platform/process.h"

#include <sys/random.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "platform/clock.h"
#include "platform/file.h"

namespace slabcache::internal {

uint32_t EffectiveUser() { return geteuid(); }

uint64_t RandomNumber() {
  uint64_t number = 0;
  if (getentropy(&number, sizeof number) == 0) return number;
  // A sandbox may forbid the call. Callers need numbers that differ.
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return (UnixNanoseconds() ^ ProcessId() << 40) * kGoldenRatio;
}

absl::StatusOr<std::string> BootId() {
  constexpr char kPath[] = "/proc/sys/kernel/random/boot_id";
  std::string text(64, '\0');
  const absl::StatusOr<File> file = File::Open(kPath, File::Mode::kRead);
  const absl::Status status =
      file.ok() ? file->Read(0, text.data(), text.size()).status()
                : file.status();
  if (status.ok()) return text;
  return absl::UnavailableError(absl::StrCat(kPath, ": ", status.message()));
}

}  // namespace slabcache::internal
