// Real Linux namespaces: containers, and mounts that only one test sees.
#ifndef SLABCACHE_TESTS_SHARING_NAMESPACES_H_
#define SLABCACHE_TESTS_SHARING_NAMESPACES_H_

#include <chrono>
#include <functional>
#include <string>

#include "tests/sharing/child.h"

namespace slabcache::testing {

// How far a container's clocks are ahead of the machine's.
struct ClockOffsets {
  std::chrono::seconds monotonic{0};
  std::chrono::seconds boottime{0};
};

// The caller stays in its PID and time namespaces. Its next child gets new
// ones.
void PrepareNamespaces(const ClockOffsets& offsets);

// Runs the body as process 1 of new PID, user, mount and time namespaces, with
// a /proc of its own. It sees the same files as the caller.
Child StartContainer(const std::function<void()>& body,
                     const ClockOffsets& offsets = {});

// Both mount over a folder, for this process and its later children alone. Call
// them in a Child, so that the mount ends with it.
void MountTmpfs(const std::string& folder, unsigned long flags,
                const char* options);
// Its layers are kept in the folder, hidden by the mount.
void MountOverlay(const std::string& folder);

// For doctest::skip(). Each finds out by trying, and prints what was refused.
bool CanStartContainers();
bool CanMountTmpfs();
bool CanMountOverlay();

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_SHARING_NAMESPACES_H_
