// Listening to a cache that other processes use.
#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "doctest/doctest.h"
#include "engine/storage/open.h"
#include "engine/storage/resize.h"
#include "platform/variant.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/support/manual_clock.h"
#include "tests/support/mapped_cache.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

std::string NextKey(EventListener& listener) {
  return std::string(listener.Next(1min).value().key);
}

TEST_CASE("a process that opened the cache earlier is heard") {
  const CachePath file;
  const Event opened, listening;
  Child worker([&] {
    Cache cache = file.Open(Small());
    opened.Announce();
    listening.Await("the listener starts");
    Must(cache.Set("theirs", "value"));
  });
  opened.Await("the worker opens the cache");
  const Cache cache = file.Open();
  EventListener listener = cache.Listen().value();
  listening.Announce();
  CHECK(NextKey(listener) == "theirs");
  CHECK(worker.Wait() == Child::kSucceeded);
}

TEST_CASE("the ring takes space only while someone listens") {
  const CachePath file;
  std::optional<Cache> cache = file.Open({.memory_limit = 4 * kMiB});
  const uint64_t before = file.allocated();
  std::optional<EventListener> listener = cache->Listen().value();
  CHECK(file.allocated() > before);
  // Neither of these may cut the ring off.
  CHECK(cache->Resize(4 * kMiB));
  file.Open().Set("key", "value");
  CHECK(NextKey(*listener) == "key");
  listener.reset();
  CHECK((file.allocated() == before) ==
        internal::kVariant.can_release_file_space);
  cache.reset();
  CHECK(std::filesystem::file_size(file.path()) == 4 * kMiB);
  CHECK(file.Open().origin() == SLABCACHE_REOPENED);
}

// A get that races with a writer may read a chunk's length past the last page.
TEST_CASE("the memory just past a file's end can be read, ring or no ring") {
  const CachePath file;
  internal::Announcement* const announcement =
      internal::LibraryCall::AnnouncementForNewCall();
  REQUIRE(announcement != nullptr);
  const internal::LibraryCall call(*announcement);
  const auto opened = internal::OpenShared(file.path(), Small(), {});
  internal::Connection& connection = *opened->connection;
  for (const uint64_t limit : {kMiB, 4 * kMiB}) {
    REQUIRE(Resize(connection, limit, internal::Resizing::kInUse).ok());
    const std::string_view margin(
        connection.core().At({std::filesystem::file_size(file.path())}),
        internal::Mapping::kMargin);
    CHECK(margin.find_first_not_of('\0') == margin.npos);
  }
  connection.Close();
}

TEST_CASE("the tap switches itself off when its listener is killed") {
  const CachePath file;
  ManualClock clock;
  Cache cache = file.Open(Small(), &clock);
  Child observer([&] {
    const EventListener listener = cache.Listen().value();
    Die();
  });
  CHECK(observer.Wait() == Child::kKilled);
  const auto image = MapCache(file.path());
  CHECK(image->core.tap.has_listeners());
  clock.Advance(1s);
  cache.Set("key", "value");
  CHECK_FALSE(image->core.tap.has_listeners());
  const internal::Ticket head = image->core.tap.ring().head();
  cache.Set("key", "value");
  CHECK(image->core.tap.ring().head() == head);
}

TEST_CASE("a cache that was killed while listening opens with the tap off") {
  const CachePath file;
  Child user([&] {
    Cache cache = file.Open(Small());
    const EventListener listener = cache.Listen().value();
    Must(cache.Set("key", "value"));
    Die();
  });
  CHECK(user.Wait() == Child::kKilled);
  Cache cache = file.Open();
  CHECK(std::filesystem::file_size(file.path()) == kMiB);
  CHECK(cache.Get("key")->value == "value");
}

TEST_CASE(
    "a listener gets past the events that killed writers left unfinished") {
  const CachePath file;
  Cache cache = file.Open({.memory_limit = 16 * kMiB});
  EventListener listener = cache.Listen({SLABCACHE_EVENT_MISS}).value();
  // Most of such a get is the copying of its event.
  const std::string key(SLABCACHE_MAX_KEY_SIZE, 'k');
  for (int round = 0; round < 5; ++round) {
    const uint64_t misses = *cache.Stat("get_misses");
    Child reader([&] {
      while (cache.Get(key).status() == SLABCACHE_NOT_FOUND) continue;
    });
    Await([&] { return *cache.Stat("get_misses") > misses; }, "it reads");
    reader.Kill();
    CHECK_FALSE(cache.Get("after"));
    std::string heard;
    while ((heard = NextKey(listener)) == key) continue;
    CHECK(heard == "after");
  }
}

TEST_CASE("a forked child's listener is its own") {
  const CachePath file;
  for (const bool is_private : {false, true}) {
    Cache cache =
        is_private ? Cache::Open(Small()).value() : file.Open(Small());
    std::optional<EventListener> listener = cache.Listen().value();
    cache.Set("earlier", "value");
    Child child([&] {
      Expect(!listener->Next() && !listener->Next(), "it starts afresh");
      Must(cache.Set("child", "value"));
      Expect(NextKey(*listener) == "child", "the child hears itself");
      Expect(listener->lost() == 0, "it has lost nothing");
      listener.reset();
    });
    CHECK(child.Wait() == Child::kSucceeded);
    cache.Set("parent", "value");
    CHECK(NextKey(*listener) == "earlier");
    if (!is_private) CHECK(NextKey(*listener) == "child");
    CHECK(NextKey(*listener) == "parent");
  }
}

TEST_CASE("a listener follows its handle to another cache at the path") {
  const CachePath file;
  ManualClock clock;
  const Cache cache = file.Open(Small(), &clock);
  EventListener listener = cache.Listen().value();
  std::filesystem::remove(file.path());
  Cache successor = file.Open(Small(), &clock);
  clock.Advance(1s);
  CHECK_FALSE(listener.Next());  // The handle moves.
  CHECK_FALSE(listener.Next());  // The listener starts again.
  successor.Set("key", "value");
  CHECK(NextKey(listener) == "key");
}

}  // namespace
}  // namespace slabcache::testing
