// The summary's figures, in each condition that a file can be in.
#include <sys/stat.h>

#include <chrono>
#include <random>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/write/session.h"
#include "tests/dump/fixture.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;
using absl::StrContains;

void Exercise(Cache& cache) {
  std::mt19937 random(1);
  for (int i = 0; i < 12'000; ++i) {
    const std::string key = absl::StrCat("key", random() % 6000);
    const size_t size = random() % (i % 200 == 0 ? 50'000 : 1 << random() % 13);
    (void)cache.Set(key, std::string(size, 'v'), {1h * (i % 2), i % 3U});
    (void)cache.Get(absl::StrCat("key", random() % 6000));
    if (i % 7 == 0) (void)cache.Delete(absl::StrCat("key", random() % 6000));
  }
}

TEST_CASE("the figures are the library's, live and closed, under each policy") {
  for (const Eviction eviction :
       {Eviction::kSegmented, Eviction::kLru, Eviction::kNone}) {
    CAPTURE(eviction);
    const Specimen file;
    {
      // The limit is not a whole number of pages.
      Cache cache =
          file.Open({.memory_limit = 2 * kMiB + 1000, .eviction = eviction});
      CheckAgrees(file.Json(), cache);
      REQUIRE(cache.BeginLoad("lease", 1h).ok());
      Exercise(cache);
      const Document live = file.Json();
      CHECK(live.Text("/condition") == "live");
      CHECK(live["/evictions"] + live["/refusals"] > 0);
      CHECK(live.Sum("/sizes/", "/items") == live["/items"]);
      CHECK(live.Sum("/ttls/", "/items") == live["/items"]);
      CheckAgrees(live, cache);
    }
    const Document closed = file.Json();
    CHECK(closed.Text("/condition") == "closed");
    CheckAgrees(closed, file.Open());
  }
}

TEST_CASE("each byte goes to its own use") {
  const Specimen file;
  ManualClock clock;
  {
    Cache cache = file.Open(
        {.memory_limit = kMiB, .growth_factor = 2, .min_chunk_size = 120},
        &clock);
    REQUIRE(cache.Set("plain", std::string(50, 'v')));
    REQUIRE(cache.Set("flags", std::string(60, 'v'), {.ttl = 2h, .flags = 1}));
    REQUIRE(cache.Set("brief", "v", {.ttl = 1s}));
    clock.Advance(1min);
  }
  const Document summary = file.Json();
  CHECK(summary["/items"] == 3);
  CHECK(summary["/expired_items"] == 1);
  CHECK(summary["/memory/payload"] == 55 + 65);
  CHECK(summary["/memory/headers"] == 16 + 20);
  CHECK(summary["/memory/chunk_slack"] == 49 + 35 + 8192 % 120);
  CHECK(summary["/memory/expired"] == 120);
  CHECK(summary["/memory/free_chunks"] == (8192 / 120 - 3) * 120);
  CHECK(summary.Text("/ttls/5/range") == "up to 6 h");
  CHECK(summary["/ttls/5/items"] == 1);
  CHECK(file.Dump({"--keys"}) == "plain\nflags\n");
  CheckAgrees(summary, file.Open({}, &clock));
}

TEST_CASE("a chained value is all payload, and is one item") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = 2 * kMiB});
  REQUIRE(cache.Set("big", std::string(300'000, 'v')));
  const Document summary = file.Json();
  CHECK(summary["/memory/payload"] == 300'003);
  CHECK(summary["/items"] == 1);
  CHECK(summary["/sizes/0/above"] < 300'019);
  CHECK(summary["/sizes/0/up_to"] >= 300'019);
}

TEST_CASE("a flush hides the items, even one that nobody has applied yet") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = kMiB});
  REQUIRE(cache.Set("old", std::string(20'000, 'v')));
  REQUIRE(cache.FlushAll(1h));
  CHECK(file.Json()["/items"] == 1);
  SUBCASE("applied") { REQUIRE(cache.FlushAll()); }
  SUBCASE("due") { file.Map()->core.header().flush_at = 0; }
  const Document summary = file.Json();
  CHECK(summary["/memory/payload"] == 0);
  CHECK(summary["/memory/expired"] > 20'000);
  CHECK(file.Dump({"--keys"}) == "");
  CheckAgrees(summary, cache);
}

TEST_CASE("a snapshot has items but no counters, and stays sparse") {
  const Specimen file;
  Cache cache = Cache::Open().value();
  Exercise(cache);
  REQUIRE(cache.Snapshot(file.path()));
  auto blocks = [&file] {
    struct stat status;
    REQUIRE(stat(file.path().c_str(), &status) == 0);
    return status.st_blocks;
  };
  const auto before = blocks();
  const Document summary = file.Json();
  CHECK(summary.Text("/condition") == "snapshot");
  CHECK(summary["/items"] == cache.Stat("curr_items").value());
  CHECK(summary["/bytes"] == cache.Stat("bytes").value());
  CHECK(summary.Sum("/memory/") == 64 * kMiB);
  CHECK(summary.Text("/hits") == "null");
  CHECK(!StrContains(file.Dump({"--prometheus"}), "_total"));
  CHECK(StrContains(file.Dump({"--check"}), "skipped: the index"));
  CHECK(Lines(file.Dump({"--keys"})).size() == summary["/items"]);
  CHECK(blocks() == before);
}

TEST_CASE("no view changes a byte of a live cache") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = 2 * kMiB});
  Exercise(cache);
  REQUIRE(cache.Set("last", "value"));
  const std::string before = file.Bytes();
  for (const Arguments& view :
       std::vector<Arguments>{{},
                              {"--html"},
                              {"--check"},
                              {"--keys", "--values"},
                              {"--key", "last"},
                              {"--class", "1"},
                              {"--page", "200"},
                              {"--watch", "--count", "1"}}) {
    CHECK(file.Dump(view) != "");
  }
  CHECK((file.Bytes() == before));
}

// A copy of an open file is what a crash at that moment would have left.
TEST_CASE("a write that a crash cut short reads as recovery will leave it") {
  const Specimen original;
  Cache cache =
      original.Open({.memory_limit = kMiB, .eviction = Eviction::kNone});
  REQUIRE(cache.Set("key", "old"));
  REQUIRE(cache.Set("spare", "value"));
  REQUIRE(cache.Delete("spare"));
  const Specimen file;
  file.SetBytes(original.Bytes());
  std::string expected = "new";
  {
    const auto image = file.Map();
    internal::Core& core = image->core;
    const internal::Chunk chunk = ChunkOf(core, "key");
    internal::MutableItem old = core.items.At(chunk);
    char* spare = old.start() + core.classes()[1].chunk_size;
    const internal::Draft draft = {"key", "new"};
    SUBCASE("before the new value") {
      old.SetKind(internal::Kind::kPlainReplaced);
      expected = "old";
    }
    SUBCASE("after the new value") {
      old.SetKind(internal::Kind::kPlainReplaced);
      internal::Item::Write(spare, draft, old.cas() + 1);
    }
    SUBCASE("with the new value in the journal") {
      auto* record = reinterpret_cast<internal::JournalRecord*>(
          core.At(core.regions.journal));
      internal::Item::Write(reinterpret_cast<char*>(record + 1), draft,
                            old.cas() + 1);
      *record = {chunk,
                 static_cast<uint32_t>(internal::Item::Footprint(draft))};
      old.SetKind(internal::Kind::kFree);
    }
    SUBCASE("while moving it") {
      const internal::RuntimeRegions runtime = internal::RuntimeLayout::Locate(
          core.At(core.regions.runtime), core.settings, core.classes());
      *runtime.slabs.draining = core.slabs.PageOf(chunk);
      const internal::PageId last = core.settings.geometry.page_count - 1;
      reinterpret_cast<internal::PageRecord*>(core.At(
          core.regions.page_records))[last] = {core.classes()[1].chunk_size, 1};
      old.CopyTo(core.items.Start(core.slabs.ChunkAt(last, 1, 0)));
      expected = "old";
    }
  }
  const Document summary = file.Json();
  CHECK(summary.Text("/condition") == "crashed");
  CHECK(summary["/items"] == 1);
  CHECK(file.Dump({"--keys", "--values"}) == "key\t" + expected + "\n");
  CHECK(StrContains(file.Dump({"--check"}), "ok"));
  CHECK(file.Open().Get("key").value().value == expected);
}

TEST_CASE("the summary tells of a flush that is still to come") {
  const Specimen file;
  ManualClock clock;
  Cache cache = file.Open({.memory_limit = kMiB}, &clock);
  CHECK(file.Json().Text("/flush_in_ms") == "null");
  CHECK(!StrContains(file.Dump(), "flush"));
  REQUIRE(cache.FlushAll(2h));
  CHECK(file.Json()["/flush_in_ms"] ==
        doctest::Approx(7'200'000).epsilon(0.01));
  CHECK(StrContains(file.Dump(), "A flush is due in "));
  clock.Advance(3h);
  REQUIRE(cache.Set("key", "value"));
  CHECK(file.Json().Text("/flush_in_ms") == "null");
}

TEST_CASE("every format gives the age at which items are evicted") {
  const Specimen file;
  ManualClock clock;
  Cache cache = file.Open({.memory_limit = kMiB}, &clock);
  CHECK(file.Json().Text("/eviction_age_ms") == "null");
  CHECK(!StrContains(file.Dump({"--prometheus"}), "eviction_age"));

  for (int i = 0; i < 5000; ++i) {
    REQUIRE(cache.Set(absl::StrCat(i), std::string(1000, 'v')));
    clock.Advance(1ms);
  }
  // With a write each millisecond and no reads, an item lasts one turnover.
  const Document summary = file.Json();
  CHECK(summary["/eviction_age_ms"] ==
        doctest::Approx(summary["/items"]).epsilon(0.25));
  CHECK(StrContains(file.Dump(), "Items were evicted at an age of "));
  CHECK(StrContains(file.Dump({"--prometheus"}),
                    "\nslabcache_eviction_age_seconds{"));
}

}  // namespace
}  // namespace slabcache::testing
