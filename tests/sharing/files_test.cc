// Opening and closing a cache file, and every reason to refuse one.
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <random>
#include <string>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/layout.h"
#include "tests/sharing/users.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

void CheckRefused(const CachePath& file, slabcache_status code,
                  std::string_view cause, const Options& options = {}) {
  const std::string before = file.Read();
  const Status status = file.TryOpen(options).status();
  CAPTURE(status);
  CHECK(status == code);
  CHECK(Says(status, cause));
  CHECK(Says(status, file.path()));
  const bool untouched = file.Read() == before;
  CHECK(untouched);
}

Contents Sample() {
  Contents contents;
  for (size_t i = 0; i < 100; ++i) {
    const std::string key = "key" + std::to_string(i);
    contents[key] = MakeValue(key, 1, i == 0 ? 30'000 : 16 + 10 * i);
  }
  return contents;
}

Cache Filled(Cache cache) {
  for (const auto& [key, value] : Sample()) Must(cache.Set(key, value));
  return cache;
}

void FillAndDie(const CachePath& file, Eviction mode) {
  REQUIRE(Child([&] {
            const Cache cache = Filled(file.Open(Small(mode)));
            Die();
          }).Wait() == Child::kKilled);
}

void PretendReboot(const CachePath& file) {
  file.Patch(layout::kBoot, "old boot");
  file.Patch(layout::kClockSource, "oldclock");
}

TEST_CASE("a new file is private, and all of its space is reserved") {
  const CachePath file;
  const mode_t mask = umask(0);
  const Cache cache = file.Open({.memory_limit = 4 * kMiB});
  umask(mask);
  CHECK(cache.origin() == SLABCACHE_CREATED);
  struct stat status;
  REQUIRE(stat(file.path().c_str(), &status) == 0);
  CHECK((status.st_mode & ALLPERMS) == 0600);
  CHECK(status.st_size == 4 * kMiB);
  CHECK(status.st_blocks * S_BLKSIZE >= status.st_size);
}

TEST_CASE("an empty file, as mkstemp leaves, becomes a cache") {
  const CachePath file;
  file.Write("");
  CHECK(file.Open(Small()).origin() == SLABCACHE_CREATED);
}

TEST_CASE("a cache never changes between -M and eviction") {
  for (const auto& [mode, asked, message] :
       {std::tuple{Eviction::kLru, Eviction::kNone,
                   "is none, but the file's is lru"},
        {Eviction::kNone, Eviction::kLru, "is lru, but the file's is none"}}) {
    const CachePath file;
    std::optional<Cache> first = Filled(file.Open(Small(mode)));
    for (int round = 0; round < 2; ++round, first.reset()) {
      CheckRefused(file, SLABCACHE_CONFLICT, message,
                   {.memory_limit = 2 * kMiB, .eviction = asked});
      CheckRefused(file, SLABCACHE_INVALID_ARGUMENT, "-f is 1,",
                   {.memory_limit = 2 * kMiB, .growth_factor = 1});
    }
    CHECK(ContentsOf(file.Open()) == Sample());
  }
}

TEST_CASE("items, flags, TTLs and tokens outlast a close and a death") {
  for (const Eviction mode : kModes) {
    for (const bool dies : {false, true}) {
      CAPTURE(mode);
      CAPTURE(dies);
      const CachePath file;
      ManualClock clock;
      const Shared<uint64_t> token;
      Child child([&] {
        Cache cache = Filled(file.Open(Small(mode), &clock));
        Must(cache.Set("minute", "value", {.ttl = 60s, .flags = 42}));
        Must(cache.Set("second", "value", {.ttl = 1s}));
        Must(cache.Set("deleted", "value"));
        *token = cache.Get("deleted")->cas;
        Must(cache.Delete("deleted"));
        if (dies) Die();
      });
      REQUIRE(child.Wait() == (dies ? Child::kKilled : Child::kSucceeded));

      clock.Advance(10s);
      Cache cache = file.Open({}, &clock);
      CHECK(cache.origin() ==
            (dies ? SLABCACHE_RECOVERED : SLABCACHE_REOPENED));
      CHECK(*cache.Stat("recoveries") == (dies ? 1 : 0));
      CHECK(cache.Get("minute")->ttl == 50s);
      CHECK(cache.Get("minute")->flags == 42);
      CHECK(cache.Delete("minute"));
      CHECK(ContentsOf(cache) == Sample());
      CHECK(cache.Set("deleted", "again"));
      CHECK(cache.Get("deleted")->cas > *token);
      CHECK(cache.CompareAndSwap("deleted", "", *token) == SLABCACHE_EXISTS);
      CHECK(cache.Check());
    }
  }
}

// Whether the index needs a page of overflow depends on the random hash seed.
TEST_CASE("a full cache has room for its index to be rebuilt") {
  for (const Eviction mode : kModes) {
    for (int round = 0; round < 10; ++round) {
      const size_t size = round % 2 == 0 ? 1400 : 150 * round;
      CAPTURE(mode);
      CAPTURE(size);
      const CachePath file;
      const CachePath crashed;
      Cache cache = file.Open(Small(mode));
      for (size_t i = 0; i < 2 * kMiB / size; ++i) {
        cache.Set(std::to_string(i), std::string(size, 'x'));
      }
      crashed.Write(file.Read());
      CHECK(*crashed.Open().Stat("curr_items") == *cache.Stat("curr_items"));
    }
  }
}

TEST_CASE("a file on disk that was closed survives a reboot") {
  const ScratchFolder disk;
  const CachePath file;
  Must(Filled(Cache::OpenFile(disk.Path("cache"), Small()).value())
           .Set("timed", "value", {.ttl = 1h}));
  file.Write(disk.Read("cache"));
  PretendReboot(file);
  Cache cache = file.Open();
  CHECK(cache.origin() == SLABCACHE_REOPENED);
  CHECK(cache.Get("timed")->ttl > 55min);
  CHECK(cache.Get("timed")->ttl <= 1h);
  CHECK(cache.Delete("timed"));
  CHECK(ContentsOf(cache) == Sample());
}

TEST_CASE("a file that was open in a power loss is emptied, and says so") {
  for (const Eviction mode : kModes) {
    CAPTURE(mode);
    const CachePath file;
    FillAndDie(file, mode);
    // The disk keeps an early header, and any mixture of the other blocks.
    const std::string header = file.Read().substr(0, layout::kChunkSizes);
    const uint64_t token = Filled(file.Open()).Get("key1")->cas;
    file.Patch(0, header);
    file.Patch(4096, std::string(kMiB / 2, '\xa5'));
    PretendReboot(file);
    {
      Cache cache = file.Open();
      CHECK(cache.origin() == SLABCACHE_EMPTIED);
      CHECK(*cache.Stat("recoveries") == 1);
      CHECK(ContentsOf(cache).empty());
      CHECK(cache.Check());
      CHECK(Filled(std::move(cache)).Get("key0")->cas > token);
    }
    CHECK(ContentsOf(file.Open()) == Sample());
  }
}

TEST_CASE(
    "a process that could not share the runtime state or the clock cannot "
    "join") {
  const CachePath file;
  const Cache first = Filled(file.Open(Small()));
  const std::string header = file.Read().substr(0, layout::kChunkSizes);
  for (const auto& [offset, cause] :
       {std::pair{layout::kBoot, "another machine"},
        {layout::kClockSource, "another clock"},
        {layout::kRuntimeSignature, "layout"}}) {
    file.Patch(offset, "else");
    CheckRefused(file, SLABCACHE_CONFLICT, cause);
    file.Patch(0, header);
  }
  CHECK(ContentsOf(file.Open()) == Sample());
}

TEST_CASE("a file from a release with another runtime layout keeps its items") {
  const CachePath file;
  SUBCASE("closed") { Filled(file.Open(Small())); }
  SUBCASE("crashed") { FillAndDie(file, Eviction::kSegmented); }
  file.Patch(layout::kRuntimeSignature, "else");
  file.Patch(4096, std::string(8192, '\xa5'));
  const Cache cache = file.Open();
  CHECK(ContentsOf(cache) == Sample());
  CHECK(cache.Check());
}

TEST_CASE("damage to a closed file's bookkeeping is counted as a recovery") {
  const CachePath file;
  Filled(file.Open(Small()));
  file.Patch(4096, std::string(8192, '\xa5'));
  const Cache cache = file.Open();
  CHECK(cache.origin() == SLABCACHE_REOPENED);
  CHECK(cache.GetStatistics()->recoveries == 1);
  CHECK(ContentsOf(cache) == Sample());
}

TEST_CASE("a file that is not a cache is refused and left alone") {
  const CachePath file;
  for (const std::string& bytes :
       {std::string("x"), std::string("a shopping list\n"),
        std::string(kMiB, '\0'), MakeValue("noise", 1, kMiB)}) {
    file.Write(bytes);
    CheckRefused(file, SLABCACHE_BAD_FILE, "not a slabcache file");
  }
  fs::remove(file.path());
  REQUIRE(mkfifo(file.path().c_str(), 0600) == 0);
  CHECK(Says(file.TryOpen().status(), "not a regular file"));
  CHECK(Says(Cache::OpenFile(file.folder()).status(), "directory"));
}

TEST_CASE("a newer format is refused and left alone") {
  const CachePath file;
  Filled(file.Open(Small()));
  file.Patch(layout::kFormatVersion, "\x03");
  CheckRefused(file, SLABCACHE_BAD_FILE, "version 3, which is newer");
  file.Patch(layout::kState, "REAT");
  CheckRefused(file, SLABCACHE_BAD_FILE, "version 3, which is newer");
}

TEST_CASE("a truncated file is refused and left alone") {
  const CachePath file;
  SUBCASE("closed") { Filled(file.Open(Small())); }
  SUBCASE("crashed") { FillAndDie(file, Eviction::kSegmented); }
  for (const uint64_t size : {kMiB - 1, kMiB / 2, 4096UL, 330UL, 100UL, 8UL}) {
    CAPTURE(size);
    fs::resize_file(file.path(), size);
    CheckRefused(file, SLABCACHE_BAD_FILE, "truncated");
  }
}

TEST_CASE("a closed file with a changed byte is refused and left alone") {
  const CachePath file;
  Filled(file.Open(Small()));
  const std::string sound = file.Read();
  for (const size_t offset :
       {layout::kState, layout::kSettings, layout::kSeal, layout::kFlushedBelow,
        layout::kCasCeiling, layout::kChunkSizes, layout::kFeatures,
        layout::kChunkShift, layout::kSizing, layout::kClockOffset,
        layout::kAnchor, layout::kRegions + 32, sound.find("key77"),
        sound.find(Sample()["key77"])}) {
    CAPTURE(offset);
    file.Write(sound);
    file.Patch(offset, std::string(1, static_cast<char>(sound[offset] ^ 1)));
    CheckRefused(file, SLABCACHE_BAD_FILE, "damaged");
  }
}

TEST_CASE("random damage gives an error or a sound cache, never a crash") {
  std::mt19937_64 random(1);
  int refused = 0;
  for (const Eviction mode : kModes) {
    const CachePath file;
    FillAndDie(file, mode);
    const std::string crashed = file.Read();
    std::vector<size_t> in_use;
    for (size_t offset = 0; offset < crashed.size(); offset += 8) {
      const bool is_item = crashed.compare(offset, 3, "key") == 0;
      if (is_item) in_use.push_back(offset - 16);
      if (offset < 4096 && crashed[offset] != 0) in_use.push_back(offset);
    }
    for (int round = 0; round < 40; ++round) {
      std::string damaged = crashed;
      for (int i = 0; i < 3; ++i) {
        damaged[in_use[random() % in_use.size()] + random() % 16] =
            static_cast<char>(random());
      }
      file.Write(damaged);
      Result<Cache> cache = file.TryOpen();
      refused += cache ? 0 : 1;
      const Status status = cache ? cache->Check() : cache.status();
      CHECK(status == (cache ? SLABCACHE_OK : SLABCACHE_BAD_FILE));
      if (cache) CHECK(cache->Set("key1", "value"));
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("a file that others can write is refused, unless that is meant") {
  const CachePath file;
  Filled(file.Open(Small()));
  for (const mode_t mode : {0620, 0602}) {
    REQUIRE(chmod(file.path().c_str(), mode) == 0);
    CheckRefused(file, SLABCACHE_UNSAFE_FILE, "--allow-other-users");
    CHECK(ContentsOf(file.Open({.allow_other_users = true})) == Sample());
  }
  fs::remove(file.path());
  file.Open({.memory_limit = kMiB, .allow_other_users = true});
  CHECK(fs::status(file.path()).permissions() == fs::perms{0660});
}

TEST_CASE("a file or link that another user planted is refused" *
          doctest::skip(!CanGiveFilesAway())) {
  const CachePath file;
  const CachePath ours;
  SUBCASE("a cache") { Filled(file.Open(Small())); }
  SUBCASE("an empty file") { file.Write(""); }
  SUBCASE("a link to a file of ours") {
    ours.Write("");
    fs::create_symlink(ours.path(), file.path());
  }
  REQUIRE(lchown(file.path().c_str(), kStranger, kStranger) == 0);
  CheckRefused(file, SLABCACHE_UNSAFE_FILE, "another user");
}

TEST_CASE("our own link is followed, but no file is created through one") {
  const CachePath file;
  const CachePath link;
  fs::create_symlink(file.path(), link.path());
  CHECK(link.TryOpen(Small()).status() == SLABCACHE_IO_ERROR);
  const Cache cache = Filled(file.Open(Small()));
  CHECK(ContentsOf(link.Open()) == Sample());
}

TEST_CASE("missing folders are created, whatever the umask") {
  const CachePath file;
  InProcesses(1, [&](int) {
    umask(0277);
    const Cache cache =
        Cache::OpenFile(file.folder() + "a/b/cache", Small()).value();
    Must(cache.Snapshot(file.folder() + "saved/cache"));
    Must(Cache::OpenFile(file.folder() + "shared/cache",
                         {.memory_limit = kMiB, .allow_other_users = true})
             .status());
  });
  for (const char* folder : {"a", "a/b", "saved"}) {
    CHECK(fs::status(file.folder() + folder).permissions() == fs::perms{0700});
  }
  CHECK(fs::status(file.folder() + "shared").permissions() == fs::perms{0770});
}

TEST_CASE("a refusal for permissions names the owner of what is in the way" *
          doctest::skip(!CanDropRoot())) {
  const CachePath file;
  file.Open(Small());
  auto expect_refusal = [](const std::string& path, const std::string& words) {
    InProcesses(1, [&](int) {
      DropRoot();
      const Status status = Cache::OpenFile(path).status();
      Expect(status == SLABCACHE_IO_ERROR && Says(status, words) &&
                 Says(status, "runs as user 54321"),
             status.message());
    });
  };
  expect_refusal(file.path(), "belongs to user 0 and has mode 0700");
  fs::permissions(file.folder(), fs::perms{0755});
  expect_refusal(file.path(), "cache belongs to user 0 and has mode 0600");
  expect_refusal(file.folder() + "new/cache",
                 "belongs to user 0 and has mode 0755");
}

TEST_CASE("a failed creation names its cause, and leaves no file") {
  const CachePath file;
  CHECK(file.TryOpen({.growth_factor = 1}).status() ==
        SLABCACHE_INVALID_ARGUMENT);
  CHECK(Says(Cache::OpenFile("/dev/null/below").status(), "Not a directory"));
  InProcesses(1, [&](int) {
    const rlimit limit = {kMiB, kMiB};
    setrlimit(RLIMIT_FSIZE, &limit);
    Expect(Says(file.TryOpen().status(), "File too large"), "a clear error");
  });
  CHECK(fs::is_empty(file.folder()));
}

}  // namespace
}  // namespace slabcache::testing
