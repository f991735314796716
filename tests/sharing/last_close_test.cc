// The last close marks the file closed, even if it could not open it again.
#include <functional>
#include <string>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/scenario.h"
#include "tests/sharing/users.h"

namespace slabcache::testing {
namespace {

void CloseAfter(const std::function<void()>& hardship) {
  PlayOnTmpfsAndDisk([&](const std::string& path) {
    InProcesses(1, [&](int) {
      Cache cache = Open(path);
      hardship();
      Must(cache.Set("key", "value"));
    });
    const Cache cache = Open(path);
    Expect(cache.origin() == SLABCACHE_REOPENED, "the file was marked closed");
    Expect(cache.Get("key").ok(), "the item is kept");
  });
}

TEST_CASE("a last close needs no free descriptor") {
  CloseAfter(UseUpDescriptors);
}

TEST_CASE("a last close works after root is dropped" *
          doctest::skip(!CanDropRoot())) {
  CloseAfter(DropRoot);
}

}  // namespace
}  // namespace slabcache::testing
