// macOS frees a thread's thread_local objects before it runs the destructors of
// its keys. These threads do the same to this_thread as they end.
#include <set>
#include <thread>

#include "doctest/doctest.h"
#include "platform/epoch.h"
#include "platform/thread.h"

namespace slabcache::internal {
namespace {

TEST_CASE("a thread whose state is gone still gives back what it took") {
  std::set<int> numbers;
  std::set<const Announcement*> announcements;
  for (int i = 0; i < 3; ++i) {
    std::thread([&] {
      CHECK(LibraryCall::AnnouncementForNewCall() != nullptr);
      this_thread.Identify();
      numbers.insert(this_thread.number);
      announcements.insert(this_thread.announcement);
      this_thread = {};
    }).join();
  }
  CHECK(numbers.size() == 1);
  CHECK(!numbers.contains(0));
  CHECK(announcements.size() == 1);
  CHECK(no_announcement.call == 1);
}

}  // namespace
}  // namespace slabcache::internal
