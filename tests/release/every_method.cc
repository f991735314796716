// Calls every method of release 0.1.0's C++ classes, in an empty folder. They
// are inline, so a released program carries their old idea of the C interface:
// the text of options and statistics as much as the structures.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <source_location>
#include <stdexcept>

#include "slabcache/cache.h"
#include "slabcache/routing.h"

namespace slabcache {
namespace {

struct SettableClock : Clock {
  Duration Now() noexcept override { return now; }
  Duration now{0};
};

template <typename Condition>
void Expect(const Condition& condition,
            std::source_location where = std::source_location::current()) {
  if (condition) return;
  std::cerr << "line " << where.line() << " failed\n";
  std::exit(EXIT_FAILURE);
}

std::string Setting(const Cache& cache, std::string_view name) {
  const std::vector<Statistic> settings = cache.Stats("settings").value();
  const auto found = std::ranges::find(settings, name, &Statistic::name);
  return found == settings.end() ? "" : found->value;
}

void TestOptions() {
  for (const Eviction eviction :
       {Eviction::kSegmented, Eviction::kLru, Eviction::kNone}) {
    const Options options = {.memory_limit = 4 * kMiB,
                             .growth_factor = 1.25,
                             .min_chunk_size = 64,
                             .page_size = 16 * kKiB,
                             .max_value_size = 100 * kKiB,
                             .eviction = eviction,
                             .allow_other_users = true};
    Cache cache = Cache::OpenFile(EvictionName(eviction), options).value();
    Expect(cache.origin() == SLABCACHE_CREATED);
    Expect(Setting(cache, "maxbytes") == "4194304");
    Expect(Setting(cache, "growth_factor") == "1.25");
    const Status refusal = cache.Set("a", std::string(100 * kKiB + 1, 'a'));
    Expect(refusal == SLABCACHE_TOO_LARGE && refusal.is_error());
    Expect(!refusal.message().empty());
  }
}

void TestWriting(Cache& cache) {
  Expect(cache.Add("n", "0") && cache.Replace("n", "2"));
  Expect(cache.Append("n", "3") && cache.Prepend("n", "1"));
  Expect(*cache.Increment("n", 7) == 130 && *cache.Decrement("n") == 129);
  const uint64_t token = cache.Get("n")->cas;
  Expect(cache.CompareAndSwap("n", "new", token, {.ttl = kKeepTtl}));
  Expect(cache.Delete("n", token) == SLABCACHE_EXISTS);
  Expect(cache.Delete("n"));
}

void TestReading(Cache& cache, SettableClock& clock) {
  const std::string large(50'000, 'v');
  Expect(cache.Set("large", large) && cache.Set("a", "one", {.flags = 7}));
  char buffer[8];
  Expect(*cache.GetInto("a", buffer) == "one");
  const std::string_view keys[] = {"absent", "large", "a"};
  const auto items = cache.GetMany(keys).value();
  Expect(!items[0] && items[1]->value == large && items[2]->flags == 7);
  Expect(cache.GetAndTouch("large", Duration(100))->value == large);
  Expect(cache.Touch("a", Duration(300)));
  clock.now += Duration(100);
  Expect(cache.Get("large").status() == SLABCACHE_NOT_FOUND);
  Expect(cache.Get("a")->ttl == Duration(200));
}

void TestLoading(Cache& cache) {
  const Duration limit(1000);
  Expect(cache.AbandonLoad("l", cache.BeginLoad("l", limit)->lease));
  Expect(cache.FinishLoad("l", "done", cache.BeginLoad("l", limit)->lease));
  Expect(cache.BeginLoad("l", limit)->item->value == "done");
  try {
    Expect(cache.GetOrLoad(
        "m", []() -> std::string { throw std::range_error("no"); }));
    Expect(false);
  } catch (const std::range_error&) {
    Expect(cache.GetOrLoad("m", [] { return "loaded"; })->value == "loaded");
  }
}

void TestUpkeep(Cache& cache) {
  Expect(cache.ResetStats() && cache.Set("user:1", "Ann"));
  Expect(*cache.Stat("cmd_set") == 1);
  std::string listed;
  Expect(cache.ForEachKey("user:",
                          [&](const KeyInfo& info) { listed += info.key; }));
  Expect(listed == "user:1");
  Expect(cache.Snapshot("snapshot"));
  Expect(*cache.DeletePrefix("user:") == 1);
  Expect(Cache::OpenFile("snapshot")->Get("user:1")->value == "Ann");
  Expect(cache.FlushAll() && cache.Check());
}

void TestRouting() {
  for (const Scheme scheme :
       {Scheme::kRing, Scheme::kKetama, Scheme::kModulo}) {
    const Router router =
        Router::Open({"a.example", "b.example:11212:3"}, {scheme}).value();
    Expect(router.nodes().size() == 2 && router.nodes()[1].port == 11212);
    const std::vector<Node> order = router.Failover("key", 2);
    Expect(order.size() == 2 && order[0].name == router.Route("key").name);
  }
}

}  // namespace
}  // namespace slabcache

int main() {
  slabcache::SettableClock clock;
  slabcache::Cache cache = slabcache::Cache::Open({}, &clock).value();
  slabcache::TestOptions();
  slabcache::TestWriting(cache);
  slabcache::TestReading(cache, clock);
  slabcache::TestLoading(cache);
  slabcache::TestUpkeep(cache);
  slabcache::TestRouting();
  std::cout << slabcache_version() << '\n';
}
