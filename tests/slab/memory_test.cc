// How much memory a cache takes, and how much it fits in it.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

// The kernel's quicker counts are estimates; this one walks the page tables.
int64_t ResidentBytes() {
  std::ifstream file("/proc/self/smaps_rollup");
  std::string word;
  while (file >> word && word != "Rss:") {
  }
  int64_t kibibytes = 0;
  REQUIRE((file >> kibibytes).good());
  return kibibytes * 1024;
}

double InMebibytes(int64_t bytes) { return static_cast<double>(bytes) / kMiB; }

const std::string kBytes(kMiB, 'v');
std::string_view Bytes(size_t size) { return {kBytes.data(), size}; }

TEST_CASE("resident memory grows by at most the limit and 2 MiB") {
  for (const int64_t limit : {2, 64}) {
    for (const std::string& mode : kModes) {
      const int64_t before = ResidentBytes();
      TestCache cache(mode + " -m " + std::to_string(limit));
      for (uint64_t i = 0; i < 2'000'000; ++i) cache.Set(Key('t', i, 8), "");
      int64_t peak = ResidentBytes();
      if (mode == "-M") REQUIRE(cache.FlushAll());
      for (size_t size = 1; size <= kMiB; size += 1 + size / 50) {
        cache.Set(Key('s', size), Bytes(size));
      }
      peak = std::max(peak, ResidentBytes());
      const double growth = InMebibytes(peak - before);
      MESSAGE(mode, " -m ", limit, ": grew by ", growth, " MiB");
      CHECK(growth <= limit + 2);
      CHECK(growth > limit * 0.9);
    }
  }
}

TEST_CASE("resident memory follows the limit up and down, and a flush") {
  for (const std::string& mode : kEvictingModes) {
    CAPTURE(mode);
    const int64_t before = ResidentBytes();
    TestCache cache(mode + " -m 16");
    for (const int limit : {64, 12, 40, 96, 20}) {
      CAPTURE(limit);
      REQUIRE(cache.Resize(limit * kMiB));
      cache.Fill('a' + limit % 26, 1000);
      const double growth = InMebibytes(ResidentBytes() - before);
      CHECK(growth <= limit + 2);
      CHECK(growth > limit * 0.9);
    }
    REQUIRE(cache.FlushAll());
    CHECK(InMebibytes(ResidentBytes() - before) < 6);
    CHECK(cache.Fill('k', 1000) > 17'000);
  }
}

TEST_CASE("an empty cache holds almost none of its limit") {
  for (const char* limit : {"4g", "32g"}) {
    const int64_t before = ResidentBytes();
    const auto start = std::chrono::steady_clock::now();
    const TestCache cache(std::string("-m ") + limit);
    const auto time = std::chrono::steady_clock::now() - start;
    const double growth = InMebibytes(ResidentBytes() - before);
    MESSAGE("-m ", std::string(limit), ": ", growth, " MiB, opened in ",
            time / 1us, " us");
    CHECK(growth < 4);
  }
}

TEST_CASE("closing a cache gives its memory back") {
  const int64_t before = ResidentBytes();
  for (int i = 0; i < 10; ++i) TestCache("-m 8").Fill('k', 5000);
  CHECK(InMebibytes(ResidentBytes() - before) < 2);
}

// Writes values under new 16-byte keys to a cache of 64 MiB, until they add up
// to `turnovers` times that, and returns how many it then holds.
template <typename NextSize>
uint64_t ItemsHeld(double turnovers, NextSize next_size) {
  constexpr size_t kKeySize = 16;
  constexpr size_t kLeastOverhead = 16;
  Cache cache = *Cache::Open();
  for (uint64_t i = 0, bytes = 0; bytes < turnovers * 64 * kMiB; ++i) {
    const size_t size = next_size();
    if (!cache.Set(Key('k', i, kKeySize), Bytes(size), {.ttl = 1h})) FAIL(size);
    bytes += kLeastOverhead + kKeySize + size;
  }
  return *cache.Stat("curr_items");
}

TEST_CASE("a mebibyte holds many small items") {
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> mix(std::log(100), 1);
  const uint64_t tiny = ItemsHeld(1.5, [] { return 16; }) / 64;
  const uint64_t small = ItemsHeld(1.5, [] { return 100; }) / 64;
  const uint64_t mixed =
      ItemsHeld(3, [&] { return std::lround(mix(random)); }) / 64;
  MESSAGE("items per MiB: ", tiny, " of 16 B, ", small, " of 100 B, ", mixed,
          " of a log-normal mix");
  CHECK(tiny >= 17'500);
  CHECK(small >= 6900);
  CHECK(mixed >= 4450);
}

TEST_CASE("values of any one size from 1 KB fill 80% of the limit") {
  // Filling a cache for every size would take hours. One item tells how much of
  // a page each size takes, and those that use theirs worst get a real fill.
  TestCache probe("");
  std::vector<std::pair<double, size_t>> shares;
  for (size_t size = 1000; size <= kMiB; size += 1 + size / 1000) {
    REQUIRE(probe.Set(Key('k', 0, 16), Bytes(size)));
    uint32_t id = 0;
    probe.ForEachKey("", [&id](const KeyInfo& info) { id = info.slab_class; });
    const auto slabs = probe.Group("slabs");
    const std::string prefix = std::to_string(id) + ":";
    const double pages = std::stod(slabs.at(prefix + "used_chunks")) /
                         std::stod(slabs.at(prefix + "chunks_per_page"));
    shares.emplace_back(static_cast<double>(size) / pages, size);
  }
  std::ranges::sort(shares);
  shares.resize(8);
  for (const size_t size : {1000, 4096, 100'000, 1 << 20}) {
    shares.emplace_back(0, size);
  }

  std::pair<double, size_t> worst = {1, 0};
  for (const auto& share : shares) {
    const size_t size = share.second;
    const uint64_t payload = size * ItemsHeld(1.5, [size] { return size; });
    worst = std::min(worst, {InMebibytes(payload) / 64, size});
  }
  MESSAGE("least payload share: ", worst.first, ", at ", worst.second, " B");
  CHECK(worst.first >= 0.8);
}

}  // namespace
}  // namespace slabcache::testing
