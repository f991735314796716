#include "tests/sharing/users.h"

#include <unistd.h>

#include "tests/sharing/child.h"
#include "tests/support/scratch.h"

namespace slabcache::testing {

void DropRoot() {
  Expect(geteuid() == 0 && setgid(kStranger) == 0 && setuid(kStranger) == 0,
         "this user is root, and may become another");
}

bool CanDropRoot() {
  static const bool can = Child(DropRoot).Wait() == Child::kSucceeded;
  return can;
}

bool CanGiveFilesAway() {
  const ScratchFolder folder("/dev/shm");
  return geteuid() != kStranger &&
         chown(folder.Write("gift", "").c_str(), kStranger, kStranger) == 0;
}

}  // namespace slabcache::testing
