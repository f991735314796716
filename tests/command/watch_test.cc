// top and record, and the replay of a recording.
#include <chrono>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "doctest/doctest.h"
#include "nlohmann/json.hpp"
#include "slabcache/cache.h"
#include "tests/command/failure.h"
#include "tests/support/scratch.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;
using absl::StrContains;
using nlohmann::json;
using Words = std::vector<std::string>;

constexpr char kHeader[] =
    "time_ms,event,key,key_size,value_size,ttl_ms,weight\n";

struct WatchedCache {
  // The path goes after the first word.
  Words Command(Words words) const {
    words.insert(words.begin() + 1, path);
    words.insert(words.begin(), kCommandPath);
    return words;
  }
  // Makes the calls again and again, while the command runs. A busy machine may
  // give them little time, so it runs until its outcome is enough to judge.
  template <typename Calls, typename IsEnough>
  Outcome RunDuring(const Words& words, Subprocess::Attachment attachment,
                    Calls calls, IsEnough is_enough) {
    const std::jthread user([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) calls();
    });
    for (int tries = 1;; ++tries) {
      Outcome outcome = Subprocess(Command(words), attachment).Finish();
      if (tries == 20 || is_enough(outcome.output)) return outcome;
    }
  }

  const ScratchFolder folder{"/dev/shm"};
  const std::string path = folder.Path("cache");
  Cache cache = *Cache::OpenFile(path, {.memory_limit = 16 * kMiB});
};

// Each row, without its time.
std::string WithoutTimes(const std::string& rows) {
  std::string rest;
  for (size_t start = 0; start < rows.size();) {
    const size_t end = rows.find('\n', start) + 1;
    const size_t comma = rows.find(',', start);
    rest += rows.substr(comma + 1, end - comma - 1);
    start = end;
  }
  return rest;
}

TEST_CASE_FIXTURE(WatchedCache, "top ranks keys and their groups") {
  cache.Set("\x1b[2Jhot", "value");
  int user = 0;
  auto calls = [&] {
    for (int i = 0; i < 3; ++i) cache.Get("\x1b[2Jhot").value();
    cache.Set("warm", "value");
    for (int i = 0; i < 6; ++i)
      static_cast<void>(cache.Get(absl::StrCat("user:", ++user, ":cart")));
  };
  const Outcome outcome =
      RunDuring({"top", "--seconds=0.3", "--json", "--keys=2"},
                Subprocess::kPipes, calls, [](const std::string& text) {
                  const json report = json::parse(text);
                  return report["reads"] > 5000 && !report["keys"].empty();
                });
  const json report = json::parse(outcome.output);
  const json& keys = report["keys"];
  REQUIRE(keys.size() == 2);
  CHECK(keys[0]["key"] == "\\x1b[2Jhot");
  CHECK(keys[0]["hit_ratio"] == 1);
  CHECK(keys[1]["key"] == "warm");
  CHECK(keys[1]["reads"] == 0);
  CHECK(keys[0]["reads"].get<double>() / keys[1]["writes"].get<double>() ==
        doctest::Approx(3).epsilon(0.2));
  // Most of these keys have long left the table.
  const json& group = report["prefixes"][0];
  CHECK(group["pattern"] == "user:*:cart");
  CHECK(group["hits"] == 0);
  CHECK(group["reads"].get<double>() / keys[0]["reads"].get<double>() ==
        doctest::Approx(2).epsilon(0.2));
}

TEST_CASE_FIXTURE(WatchedCache, "top redraws a terminal, and keys stay text") {
  auto calls = [&] {
    cache.Set("a\x1b]0;title\a", "value");
    cache.Set("other", "value");
  };
  const Outcome outcome = RunDuring(
      {"top", "--seconds=0.2", "--prefix=a"}, Subprocess::kTerminal, calls,
      [](const std::string& text) { return StrContains(text, "title"); });
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.output.rfind('\x1b') < outcome.output.find(path) + 1);
  CHECK(StrContains(outcome.output, "a\\x1b]0;title\\x07\n"));
  CHECK_FALSE(StrContains(outcome.output, "other"));
}

TEST_CASE_FIXTURE(WatchedCache,
                  "record streams events until it is interrupted") {
  Subprocess record(Command({"record"}));
  CHECK(record.ReadUntil("\n") == kHeader);
  cache.Set("=a,b\n\xff", "12345", {.ttl = 1h, .tags = {"tenant"}});
  CHECK(WithoutTimes(record.ReadUntil("\n")) ==
        "store,\\x3da\\x2cb\\x0a\\xff,6,5,3600000,1\n");
  cache.Set("key", "value", {.tags = {"tenant"}});
  cache.Invalidate("tenant");
  static_cast<void>(cache.Get("key"));
  record.Signal(SIGINT);
  const Outcome outcome = record.Finish();
  CHECK(outcome.exit_code == 0);
  CHECK(WithoutTimes(outcome.output) ==
        "store,key,3,5,0,1\ninvalidate,tenant,6,0,0,1\n"
        "invalidated,key,3,5,0,1\nmiss,key,3,0,0,1\n");
}

TEST_CASE_FIXTURE(WatchedCache, "record says why one key went") {
  Subprocess record(Command({"record", "--prefix=mine", "--events=removals"}));
  record.ReadUntil("\n");
  const std::string value(1000, 'v');
  cache.Set("mine", value);
  for (int i = 0; i < 50'000; ++i) cache.Set(absl::StrCat("other", i), value);
  record.Signal(SIGTERM);
  const std::string rows = record.Finish().output;
  CHECK(WithoutTimes(rows) == "filtered,,0,0,,1\nevicted,mine,4,1000,0,1\n");
  CheckFails(RunSlabcache({"replay", "-"}, kHeader + rows), "--events");
}

TEST_CASE_FIXTURE(WatchedCache, "both refuse a missing file, and bad options") {
  for (const char* name : {"top", "record"}) {
    CheckFails(RunSlabcache({name, path + "x"}), "No such file");
    CHECK_FALSE(std::filesystem::exists(path + "x"));
  }
  CHECK(StrContains(RunSlabcache({"record", path, "--events=evict"}).errors,
                    "evicted"));
  CHECK(StrContains(RunSlabcache({"record", path, "--sample=10"}).errors,
                    "power of two"));
}

TEST_CASE_FIXTURE(WatchedCache, "both explain a prefix that was pasted") {
  const Outcome top =
      RunSlabcache({"top", path, "--seconds=1ms", "--prefix=user:*"});
  CHECK(StrContains(top.output, "no wildcards"));
  // The same prefix, in hexadecimal.
  const Outcome record = RunSlabcache(
      {"record", path, "--seconds=1ms", "--hex", "--prefix=757365723a2a"});
  CHECK(StrContains(record.errors, "no wildcards"));
}

// Cache-aside, on keys whose popularity falls steeply. Some reads renew a TTL,
// and some keys are deleted, whether or not they are there.
struct Workload {
  void Run(Cache& cache, int steps) {
    static const std::string kValue(1000, 'v');
    for (int i = 0; i < steps * kStep; ++i, ++reads) {
      if (i % 4 == 0)
        cache.Delete(absl::StrCat("item:", 1000 + random() % 9000));
      const auto number = static_cast<uint64_t>(
          std::pow(50'000, std::uniform_real_distribution<>()(random)));
      const std::string key = absl::StrCat("item:", number);
      if (number % 3 == 0 ? cache.GetAndTouch(key, 1h) : cache.Get(key)) {
        ++hits;
      } else {
        Attributes attributes;
        if (tags > 0) attributes.tags = {absl::StrCat("tag", number % tags)};
        cache.Set(key, {kValue.data(), 100 + number * 7919 % 900}, attributes);
      }
      if (tags > 0 && i % kStep == 0)
        cache.Invalidate(absl::StrCat("tag", random() % tags));
    }
  }

  static constexpr int kStep = 2000;
  uint64_t tags = 0;  // If there are any, each step invalidates one.
  std::mt19937_64 random{1};
  double reads = 0;
  double hits = 0;
};

std::string Record(WatchedCache& watched, Workload& workload, int steps,
                   const char* option = "--sample=1") {
  Subprocess record(watched.Command({"record", option}));
  std::string trace = record.ReadUntil("\n");
  for (int step = 0; step < steps; step += 5) {
    workload.Run(watched.cache, 5);
    // No sample leaves this out, so the recorder has caught up when it comes.
    watched.cache.Invalidate("step");
    trace += record.ReadUntil(",invalidate,step,");
  }
  record.Signal(SIGINT);
  return trace + record.Finish().output;
}

// Of a real cache with the settings of one of a replay's runs.
double RealHitRatio(const json& run, Workload workload, int earlier_steps,
                    int steps) {
  Cache real =
      *Cache::Open({.memory_limit = run["memory_limit"].get<uint64_t>(),
                    .eviction = run["policy"] == "lru" ? Eviction::kLru
                                                       : Eviction::kSegmented});
  workload.Run(real, earlier_steps);
  workload.reads = workload.hits = 0;
  workload.Run(real, steps);
  return workload.hits / workload.reads;
}

TEST_CASE_FIXTURE(WatchedCache, "a recording predicts other limits") {
  constexpr int kSteps = 150;
  bool is_sampled = false;
  int earlier_steps = 0;
  SUBCASE("every key") {}
  SUBCASE("a sample") { is_sampled = true; }
  SUBCASE("a warm cache") { earlier_steps = kSteps; }

  REQUIRE(cache.Resize(3 * kMiB));
  Workload workload;
  workload.Run(cache, earlier_steps);
  const std::string trace =
      Record(*this, workload, kSteps, is_sampled ? "--sample=2" : "--sample=1");
  CHECK(StrContains(trace, ",2\n") == is_sampled);
  const Outcome replayed =
      RunSlabcache({"replay", "-", "-m1,8", "--json"}, trace);
  CHECK(StrContains(replayed.errors, "warm") == (earlier_steps > 0));

  std::vector<double> truths;
  for (const json& run : json(json::parse(replayed.output)["runs"])) {
    truths.push_back(RealHitRatio(run, {}, earlier_steps, kSteps));
    CHECK(run["reads"] == kSteps * Workload::kStep);
    CHECK(std::abs(run["hit_ratio"].get<double>() - truths.back()) < 0.02);
  }
  CHECK(truths.at(1) - truths.at(0) > 0.05);
}

TEST_CASE_FIXTURE(WatchedCache, "what a recording cannot tell has a range") {
  Workload start;
  uint64_t limit = 3 * kMiB;
  int earlier_steps = 150;
  int steps = 30;
  const char* option = "--sample=1";
  size_t range = 1;   // The run that must have one.
  size_t figure = 0;  // And one that must not.
  SUBCASE("too short to fill a larger cache") {}
  SUBCASE("of one prefix") { option = "--prefix=item:"; }
  SUBCASE("too short to fill a smaller cache") {
    limit = 16 * kMiB;
    steps = 5;
    std::swap(range, figure);
  }
  SUBCASE("with tags") {
    start.tags = 20;
    earlier_steps = 0;
  }

  REQUIRE(cache.Resize(limit));
  Workload workload = start;
  workload.Run(cache, earlier_steps);
  const std::string trace = Record(*this, workload, steps, option);
  const Outcome replayed = RunSlabcache(
      {"replay", "-", "-m1,16", "--eviction=segmented,lru", "--json"}, trace);
  CHECK(StrContains(replayed.errors, "some hit ratios have a range"));
  const json runs = json::parse(replayed.output)["runs"];
  CHECK(runs.at(range).contains("hit_ratio_range"));
  CHECK_FALSE(runs.at(figure).contains("hit_ratio_range"));
  CHECK_FALSE(StrContains(trace, ",lost,"));
  for (const json& run : runs) {
    const double truth = RealHitRatio(run, start, earlier_steps, steps);
    const json bounds = run.value(
        "hit_ratio_range", json::array({run["hit_ratio"], run["hit_ratio"]}));
    CAPTURE(run.dump());
    CHECK(truth > bounds[0].get<double>() - 0.02);
    CHECK(truth < bounds[1].get<double>() + 0.02);
  }
}

TEST_CASE("text, JSON and the chart all give the range") {
  // Only the second miss on `a` follows an invalidation.
  const std::string trace = absl::StrCat(
      kHeader, "0,invalidated,b,1,9,0,1\n0,store,a,1,9,0,1\n",
      "0,miss,a,1,0,0,1\n0,invalidate,tag,3,0,0,1\n0,miss,a,1,0,0,1\n");
  const ScratchFolder folder;
  const Outcome text =
      RunSlabcache({"replay", "-", "--chart", folder.Path("chart")}, trace);
  CHECK(StrContains(text.output, "100.00% (50.0% to 100.0%)"));
  CHECK(StrContains(folder.Read("chart"), "64 MiB: 50% to 100%"));
  const json run =
      json::parse(RunSlabcache({"replay", "-", "--json"}, trace).output);
  CHECK(run["hit_ratio_range"] == json::array({0.5, 1.0}));
  CHECK(run["hit_ratio"] == 1.0);
}

json Replay(const std::string& rows, const std::string& header = kHeader) {
  return json::parse(
      RunSlabcache({"replay", "-", "--json"}, header + rows).output);
}

TEST_CASE("a replay leaves out what only the recorded cache's size caused") {
  // A cache that keeps the item gets no second fill, so its TTL runs out.
  const json kept = Replay(
      "0,miss,a,1,0,0,1\n0,store,a,1,9,5000,1\n1000,evicted,a,1,9,4000,1\n"
      "4000,miss,a,1,0,0,1\n4000,store,a,1,9,5000,1\n6000,hit,a,1,9,3000,1\n"
      // It is then filled for five seconds, not for the three that were left.
      "10000,miss,a,1,0,0,1\n");
  CHECK(kept["reads"] == 4);
  CHECK(kept["hits"] == 2);
  // A get-and-touch finds an item from before the recording.
  CHECK(Replay("0,earlier_items,,0,0,,1\n0,settings,segmented,0,0,,1048576\n"
               "0,touch,a,1,9,5000,1\n0,hit,a,1,9,5000,1\n")["hits"] == 1);
  // The first item was there before the recording began.
  CHECK(Replay("0,earlier_items,,0,0,,1\n0,settings,segmented,0,0,,1048576\n"
               "0,hit,a,1,9,0,1\n0,miss,b,1,0,0,1\n")["hits"] == 1);
  CHECK(Replay(
            "0,store,a,1,9,0,1\n0,store,b,1,9,0,1\n0,invalidated,a,1,9,0,1\n"
            "0,miss,a,1,0,0,1\n0,flush,,0,0,0,1\n0,miss,b,1,0,0,1\n")["hits"] ==
        0);
}

TEST_CASE("a recording may have been through a spreadsheet, or be damaged") {
  CHECK(Replay(
            "0;store;a;1;9;0;4\r\n;;;;;;\r\n0;HIT;a;1;9;0;4\r\n",
            "Monday\r\nTime_ms;Event;Key;Key_size;Value_size;TTL_ms;Weight\r\n")
            ["hits"] == 4);
  auto run = [](const std::string& rows) {
    return RunSlabcache({"replay", "-"}, kHeader + rows);
  };
  CheckFails(run("1.79909E+12,hit,a,1,9,0,1\n"), "time_ms");
  CheckFails(run("0,hit,a,1,9,0,0\n"), "weight");
  CheckFails(run("0,hit,a,1\n0,hit,a,1,9,0,1\n"), "cut short");
  CHECK(Replay("0,miss,a,1,0,0,1\n0,hi")["reads"] == 1);
  CHECK(StrContains(run("0,hit,a,1,9,0,1\n0,lost,,0,0,,1\n").errors,
                    "lost 50.0%"));
  CHECK(Replay("0,store,a,1,9,0,1\n0,hit,a,1,9,0,1\n0,hit,a,1,9,0,1\n0,lost,,0,"
               "0,,3\n")["hit_ratio_range"] == json::array({0.5, 1.0}));
}

}  // namespace
}  // namespace slabcache::testing
