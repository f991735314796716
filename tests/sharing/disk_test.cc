// What is particular to a file on disk: checksums, reboots and writing back.
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/layout.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

std::string Reboot(std::string bytes) {
  return bytes.replace(layout::kBoot, 8, "old boot");
}

TEST_CASE("a changed bit near the end of a large closed file is never served") {
  const CachePath file(CachePath::kOnDisk);
  const CachePath snapshot;
  const std::string value(4000, 'v');
  {
    Cache cache = file.Open({.memory_limit = 80 * kMiB});
    for (int i = 0; i < 18'000; ++i)
      Must(cache.Set("key" + std::to_string(i), value));
    Must(cache.Snapshot(snapshot.path()));
  }
  for (const CachePath* path : {&file, &snapshot}) {
    const size_t offset = path->Read().rfind("vvvv");
    REQUIRE(offset > 64 * kMiB);
    path->Patch(offset, "w");
    CHECK(Says(path->TryOpen().status(), "damaged"));
    path->Patch(offset, "v");
    CHECK(*path->Open().Stat("curr_items") == 18'000);
  }
}

TEST_CASE(
    "a file that was closed in memory is checked if it has been touched") {
  const CachePath file;
  {
    Cache cache = file.Open({.memory_limit = 4 * kMiB});
    for (int i = 0; i < 2000; ++i)
      Must(cache.Set("key" + std::to_string(i), std::string(1000, 'v')));
  }
  CHECK(*file.Open().Stat("recoveries") == 0);
  std::string bytes = file.Read();
  const CachePath copy(CachePath::kOnDisk);
  copy.Write(bytes);
  CHECK(*copy.Open().Stat("curr_items") == 2000);
  // The size of an item's value.
  bytes[bytes.find("key1999") - 6] ^= 4;
  file.Write(bytes);
  CHECK(Says(file.TryOpen().status(), "damaged"));
}

// Every kind of change that a -M cache makes to its items.
void Change(Cache& cache, ManualClock& clock, std::mt19937_64& random) {
  const std::string key = "key" + std::to_string(random() % 600);
  const size_t size = random() % 40 == 0 ? 9000 : 16 + random() % 3000;
  switch (random() % 8) {
    case 0:
      cache.Delete(key);
      break;
    case 1:
      cache.Touch(key, 1s + 1ms * (random() % 5000));
      break;
    case 2:
      cache.Append(key, "more");
      break;
    case 3:
      static_cast<void>(cache.BeginLoad(key, 1s));
      clock.Advance(10ms);
      break;
    default:
      cache.Set(key, MakeValue(key, random(), size), {.flags = size % 3 == 0});
  }
}

TEST_CASE("a -M file whose last user was killed outlasts a reboot") {
  const CachePath file(CachePath::kOnDisk);
  const CachePath rebooted;
  ManualClock clock;
  Cache cache = file.Open(Small(Eviction::kNone), &clock);
  std::mt19937_64 random(1);
  for (int round = 0; round < 8; ++round) {
    if (round == 3) Must(cache.FlushAll());
    if (round == 5) Must(cache.Resize(kMiB + 128 * kKiB));
    for (int i = 0; i < 2000; ++i) Change(cache, clock, random);
    rebooted.Write(Reboot(file.Read()));
    Cache after = rebooted.Open({}, &clock);
    CHECK(after.origin() == SLABCACHE_RECOVERED);
    CHECK(after.changes() == SLABCACHE_REBOOTED);
    CHECK((ContentsOf(after) == ContentsOf(cache)));
    CHECK(after.Check());
  }
  CHECK(*cache.Stat("store_no_memory") > 0);
  CHECK(*cache.Stat("slab_reassign_rescues") > 0);
}

TEST_CASE("a power loss during a shrink leaves no item beyond the end") {
  const CachePath file(CachePath::kOnDisk);
  Cache cache =
      file.Open({.memory_limit = 2 * kMiB, .eviction = Eviction::kNone});
  for (int i = 0; i < 1500; ++i)
    Must(cache.Set(std::to_string(i), std::string(1000, 'x')));
  for (int i = 0; i < 1000; ++i) Must(cache.Delete(std::to_string(i)));
  std::string disk = file.Read();
  Must(cache.Resize(kMiB));
  disk.replace(0, layout::kChunkSizes, file.Read(), 0, layout::kChunkSizes);
  const CachePath rebooted;
  rebooted.Write(Reboot(disk));
  CHECK(rebooted.Open().origin() == SLABCACHE_EMPTIED);
}

TEST_CASE("the sum is right in a file that has been in memory meanwhile") {
  const CachePath in_memory;
  const CachePath on_disk(CachePath::kOnDisk);
  Must(on_disk.Open(Small(Eviction::kNone)).Set("first", "value"));
  in_memory.Write(on_disk.Read());
  Must(in_memory.Open().Set("second", "value"));
  on_disk.Write(in_memory.Read());
  CHECK(on_disk.Open().Check());
}

TEST_CASE("after a power loss, a -M file is as it once was, or is emptied") {
  constexpr size_t kBlock = 4096;
  const CachePath file(CachePath::kOnDisk);
  const CachePath rebooted;
  ManualClock clock;
  Cache cache = file.Open(Small(Eviction::kNone), &clock);
  std::mt19937_64 random(2);
  auto write = [&] {
    const std::string key = "key" + std::to_string(random() % 50);
    Must(cache.Set(key, MakeValue(key, random(), 100 << random() % 8)));
  };
  for (int i = 0; i < 200; ++i) write();
  int emptied = 0;
  constexpr int kRounds = 200;
  for (int round = 0; round < kRounds; ++round) {
    std::string disk = file.Read();
    std::set<Contents> states = {ContentsOf(cache)};
    for (int i = 0; i < 2; ++i) {
      write();
      states.insert(ContentsOf(cache));
      const std::string memory = file.Read();
      for (size_t block = 0; block < disk.size(); block += kBlock) {
        if (random() % 4 != 0)
          disk.replace(block, kBlock, memory, block, kBlock);
      }
    }
    rebooted.Write(Reboot(disk));
    const Cache after = rebooted.Open({}, &clock);
    if (after.origin() == SLABCACHE_EMPTIED) {
      ++emptied;
      states = {{}};
    }
    REQUIRE(states.contains(ContentsOf(after)));
  }
  CHECK(emptied > 0);
  CHECK(emptied < kRounds);
}

uint64_t BytesDirtied() {
  std::ifstream file("/proc/self/io");
  std::string name;
  uint64_t count = 0;
  while (file >> name >> count && name != "write_bytes:") continue;
  return count;
}

TEST_CASE("a file on disk writes in proportion to its changes") {
  const CachePath file(CachePath::kOnDisk);
  const CachePath snapshot(CachePath::kOnDisk);
  constexpr int kKeys = 30'000;
  auto check = [](Cache& cache, const CachePath& path) {
    const int descriptor = open(path.path().c_str(), O_RDWR);
    REQUIRE(fdatasync(descriptor) == 0);
    close(descriptor);
    const uint64_t before = BytesDirtied();
    for (int i = 0; i < kKeys; i += kKeys / 100) {
      Must(cache.Set(std::to_string(i), std::string(1000, 'y')));
    }
    CHECK(BytesDirtied() > before);
    CHECK(BytesDirtied() - before < 100 * 50 * kKiB);
  };
  Cache cache = file.Open({.memory_limit = 40 * kMiB});
  for (int i = 0; i < kKeys; ++i)
    Must(cache.Set(std::to_string(i), std::string(1000, 'x')));
  check(cache, file);
  Must(cache.Snapshot(snapshot.path()));
  cache = snapshot.Open();
  check(cache, snapshot);
}

}  // namespace
}  // namespace slabcache::testing
