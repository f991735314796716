// File systems that are small, full or read-only.
#include <sys/mount.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/namespaces.h"

namespace slabcache::testing {
namespace {

bool IsIoError(const Status& status, std::string_view words) {
  return status == SLABCACHE_IO_ERROR &&
         status.message().find(words) != std::string_view::npos;
}

// Runs the body in a child that alone sees a 3 MiB tmpfs in the file's folder.
void OnOwnFileSystem(const CachePath& file, unsigned long flags,
                     const std::function<void()>& body) {
  Child child([&] {
    MountTmpfs(file.folder(), flags, "size=3m");
    body();
  });
  CHECK(child.Wait() == Child::kSucceeded);
}

TEST_CASE("a small file system gives an error at once, never SIGBUS later" *
          doctest::skip(!CanMountTmpfs())) {
  const CachePath file;
  OnOwnFileSystem(file, 0, [&] {
    const Status status = file.TryOpen({.memory_limit = 4 * kMiB}).status();
    Expect(IsIoError(status, "No space left") &&
               IsIoError(status, "4194304 bytes"),
           "the error names the cause and the size");
    Expect(std::filesystem::is_empty(file.folder()), "nothing is left behind");

    Cache cache = file.Open(Small());
    std::ofstream(file.folder() + "hog") << std::string(3 * kMiB, 'x');
    for (int i = 0; i < 3000; ++i) {
      Must(cache.Set(std::to_string(i), std::string(i, 'x')));
    }
    Must(cache.Check());
  });
}

TEST_CASE("a snapshot on a full disk fails, and the last one stays" *
          doctest::skip(!CanMountTmpfs())) {
  const CachePath file;
  OnOwnFileSystem(file, 0, [&] {
    Cache cache = Cache::Open(Small()).value();
    for (int i = 0; i < 100; ++i) {
      Must(cache.Set(std::to_string(i), std::string(10 * i, 'x')));
    }
    const Contents saved = ContentsOf(cache);
    Must(cache.Snapshot(file.path()));
    Must(cache.Set("later", "value"));
    std::ofstream(file.folder() + "hog") << std::string(3 * kMiB, 'x');
    Expect(IsIoError(cache.Snapshot(file.path()), "No space left"),
           "the error names the cause");
    std::filesystem::remove(file.folder() + "hog");
    Expect(ContentsOf(file.Open()) == saved, "the last snapshot stays");
  });
}

TEST_CASE("a resize or an open that lacks space loses nothing, and keeps none" *
          doctest::skip(!CanMountTmpfs())) {
  const CachePath file;
  OnOwnFileSystem(file, 0, [&] {
    std::optional<Cache> cache = file.Open(Small());
    Must(cache->Set("key", "value"));
    // Those close to the file system's size fail halfway.
    for (uint64_t limit = 4 * kMiB;; limit -= 4 * kKiB) {
      const Status status = cache->Resize(limit);
      if (status) break;
      Expect(IsIoError(status, "No space left"), "the error names the cause");
      Expect(file.allocated() == kMiB, "no space stays reserved");
    }
    // None of its memory is missing.
    std::ofstream(file.folder() + "hog") << std::string(kMiB, 'x');
    Expect(cache->Get("key").ok(), "the item is kept");
    for (int i = 0; i < 4000; ++i)
      Must(cache->Set(std::to_string(i), std::string(i, 'x')));
    cache.reset();

    const uint64_t before = file.allocated();
    Expect(file.Open({.memory_limit = 64 * kMiB}).changes() ==
                   SLABCACHE_OPTIONS_UNMET &&
               file.allocated() == before,
           "an open that asks for too much gets what there is");
    Expect(file.Open({.growth_factor = 2}).changes() == SLABCACHE_OPTIONS_UNMET,
           "with no room for a second file, the settings stay");
    Expect(file.Open({.memory_limit = kMiB, .growth_factor = 2}).changes() ==
               (SLABCACHE_SHRANK | SLABCACHE_RECONFIGURED),
           "shrinking makes room for one");
  });
}

TEST_CASE(
    "an idle user follows a resize on a file system that has since filled" *
    doctest::skip(!CanMountTmpfs())) {
  const CachePath file;
  OnOwnFileSystem(file, 0, [&] {
    Cache idle = file.Open({.memory_limit = 2 * kMiB});
    Cache busy = file.Open();
    // The index has pages all over the cache.
    for (int i = 0; i < 50'000; ++i) Must(busy.Set(std::to_string(i), ""));
    Must(busy.Resize(2 * kMiB + 256 * kKiB));
    Must(busy.Resize(kMiB));
    std::ofstream(file.folder() + "hog") << std::string(3 * kMiB, 'x');
    // Each child starts from the old view.
    for (int i = 0; i < 20; ++i) {
      InProcesses(1, [&](int) { Must(idle.Set(std::to_string(i), "")); });
    }
  });
}

TEST_CASE("a snapshot that is too large to open keeps its size" *
          doctest::skip(!CanMountTmpfs())) {
  const CachePath file;
  OnOwnFileSystem(file, 0, [&] {
    for (const uint64_t limit : {3 * kMiB + 64 * kKiB, 64 * kMiB}) {
      Must(Cache::Open({.memory_limit = limit})->Snapshot(file.path()));
      const uint64_t before = file.allocated();
      Expect(IsIoError(file.TryOpen().status(), "No space left"),
             "the error names the cause");
      Expect(file.allocated() <= before, "no space stays reserved");
    }
  });
}

TEST_CASE("a read-only folder gives a clear error" *
          doctest::skip(!CanMountTmpfs())) {
  const CachePath file;
  OnOwnFileSystem(file, MS_RDONLY, [&] {
    for (const Status& status : {file.TryOpen(Small()).status(),
                                 Cache::Open(Small())->Snapshot(file.path())}) {
      Expect(IsIoError(status, "Read-only"), "the error names the cause");
    }
  });
}

}  // namespace
}  // namespace slabcache::testing
