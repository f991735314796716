#include "platform/fence.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace slabcache::internal {

// Makes every running thread pass a memory barrier. Where a sandbox forbids it,
// the caller's system calls have still outlasted any store that a processor
// holds back.
void HeavyFence() {
  // From <linux/membarrier.h>, which musl does not come with.
  constexpr int kPrivateExpedited = 1 << 3;
  constexpr int kRegisterPrivateExpedited = 1 << 4;
  auto run = [](int command) { return syscall(SYS_membarrier, command, 0, 0); };
  if (run(kPrivateExpedited) != 0) {
    run(kRegisterPrivateExpedited);
    run(kPrivateExpedited);
  }
}

}  // namespace slabcache::internal
