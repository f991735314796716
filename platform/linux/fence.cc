#include "platform/fence.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace slabcache::internal {

// Makes every running thread pass a memory barrier. If a sandbox forbids
// membarrier, the failed calls still take longer than any store buffer takes to
// drain.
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
