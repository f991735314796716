// Which keys use the memory.
#include <chrono>
#include <random>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/dump/fixture.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;
using absl::StrCat;
using absl::StrContains;

TEST_CASE("each group's items, bytes and TTLs are counted exactly") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = 32 * kMiB});
  // Far more keys than are sampled, and nearly as many first words.
  std::mt19937 random(1);
  for (int i = 0; i < 50'000; ++i) {
    std::string word(8, ' ');
    for (char& letter : word) letter = static_cast<char>('a' + random() % 26);
    REQUIRE(cache.Set(StrCat(word, ":", i), ""));
  }
  const uint64_t before = *cache.Stat("bytes");
  for (int i = 0; i < 9000; ++i) {
    REQUIRE(cache.Set(StrCat("user:", i, ":cart"), std::string(300, 'v'),
                      {.ttl = i % 3 * 1h}));
  }
  const uint64_t carts = *cache.Stat("bytes") - before;
  const std::string long_key = "report:" + std::string(5000, 'k');
  REQUIRE(cache.Set(long_key, std::string(kMiB, 'v')));

  const Document summary = file.Json();
  CheckAgrees(summary, cache);
  CHECK(summary.Text("/prefixes/0/pattern") == "user:*:cart");
  CHECK(summary["/prefixes/0/items"] == 9000);
  CHECK(summary["/prefixes/0/bytes"] == carts);
  CHECK(summary["/prefixes/0/items_without_ttl"] == 3000);
  CHECK(summary["/prefixes/0/ttl_ms/min"] ==
        doctest::Approx(3.6e6).epsilon(0.05));
  CHECK(summary["/prefixes/0/ttl_ms/mean"] ==
        doctest::Approx(5.4e6).epsilon(0.05));
  CHECK(summary["/prefixes/0/ttl_ms/max"] ==
        doctest::Approx(7.2e6).epsilon(0.05));
  CHECK(summary.Text("/prefixes/1/pattern") == "*");
  CHECK(summary["/prefixes/1/items"] == 50'000);
  CHECK(summary.Text("/prefixes/2/prefix") == "report:");
  CHECK(summary.Text("/prefixes/2/ttl_ms") == "null");
  CHECK(!summary.Has("/prefixes/3/prefix"));
  CHECK(summary.Text("/largest/0/key") == long_key);

  const std::string text = file.Dump();
  CHECK(StrContains(text, "  * (others)\n"));
  CHECK(StrContains(text, "k...k"));
  CHECK(StrContains(text, " to never  user:*:cart\n"));
  CHECK(StrContains(text, "never  report:kkk"));
  for (const std::string& line : Lines(text)) {
    CHECK((line.size() <= 80 || StrContains(line, file.path())));
  }
  CHECK(StrContains(file.Dump({"--prefixes"}), long_key + "\n"));
  for (const char* view : {"--classes", "--json", "--html"}) {
    for (const char* part : {":cart", "report:k"}) {
      CHECK(StrContains(file.Dump({view}), part));
      CHECK(!StrContains(file.Dump({view, "--no-keys"}), part));
    }
  }
}

TEST_CASE("the largest items are the live ones, in order") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = 8 * kMiB});
  for (int i = 0; i < 100; ++i) {
    const int size = i * 37 % 100;
    REQUIRE(cache.Set(StrCat("blob:", size), std::string(size * 500, 'v'),
                      {.tags = {StrCat(size)}}));
  }
  REQUIRE(cache.Invalidate("99"));
  REQUIRE(cache.Delete("blob:98"));
  const Document summary = file.Json();
  for (int rank = 0; rank < 20; ++rank) {
    CHECK(summary.Text(StrCat("/largest/", rank, "/key")) ==
          StrCat("blob:", 97 - rank));
  }
  CHECK(!summary.Has("/largest/20/key"));
  CHECK(summary["/prefixes/0/expired_items"] == 1);
}

}  // namespace
}  // namespace slabcache::testing
