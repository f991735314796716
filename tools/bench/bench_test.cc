// The benchmark's own parts, on which the fairness of its figures rests.
#include <cmath>
#include <set>

#include "doctest/doctest.h"
#include "tools/bench/driver.h"
#include "tools/bench/peers.h"
#include "tools/bench/trace.h"

namespace slabcache::tools {
namespace {

TEST_CASE("Zipf draws each rank in its exact proportion") {
  constexpr int kRanks = 20;
  constexpr double kDraws = 200'000;
  for (const double skew : {0.0, 0.6, 0.99, 1.0, 2.0}) {
    CAPTURE(skew);
    std::mt19937_64 random;
    Zipf zipf(kRanks, skew);
    std::vector<int> counts(kRanks);
    for (int i = 0; i < kDraws; ++i) ++counts.at(zipf(random));
    double total = 0;
    for (int rank = 1; rank <= kRanks; ++rank) total += std::pow(rank, -skew);
    for (int rank = 1; rank <= kRanks; ++rank) {
      const double expected = kDraws * std::pow(rank, -skew) / total;
      CHECK(std::abs(counts[rank - 1] - expected) < 4 * std::sqrt(expected));
    }
  }
}

TEST_CASE("A filled workload has distinct keys, and never misses") {
  const Workload workload = {.keys = 5000, .write_percent = 25};
  const Requests requests = Requests::EveryKey(workload);
  Requests::Cursor cursor(requests);
  std::set<std::string_view> keys;
  for (size_t i = 0; i < requests.size(); ++i) keys.insert(cursor.Next().key());
  CHECK(keys.size() == workload.keys);

  const auto cache = ShardedLru().open({workload.memory_bytes()});
  const Traffic traffic(workload, 1);
  traffic.Fill(*cache);
  const Tally tally = traffic.MakeDrivers()[0].Run(*cache, 20'000);
  CHECK(tally.misses == 0);
  CHECK(tally.reads == doctest::Approx(15'000).epsilon(0.02));
}

TEST_CASE("A value that is another key's, cut short or torn is noticed") {
  const Values values(100);
  std::string value(values.At(7));
  CHECK(values.Matches(7, value.data(), 100));
  CHECK_FALSE(values.Matches(8, value.data(), 100));
  CHECK_FALSE(values.Matches(7, value.data(), 99));
  value.back() ^= 1;
  CHECK_FALSE(values.Matches(7, value.data(), 100));
}

TEST_CASE("The sharded LRU keeps what is used, within its memory") {
  RequireFairPlay(ShardedLru());
  const auto cache = ShardedLru().open({kMiB});
  std::string value(100, 'v');
  slabcache_item item;
  auto has = [&](int number) {
    return cache->Get(MakeKey(number, 20), value, item) == SLABCACHE_OK;
  };
  constexpr int kWritten = 20'000;
  for (int i = 0; i < kWritten; ++i) {
    cache->Set(MakeKey(i, 20), value, kTtlMs);
    has(0);
  }
  CHECK(has(0));
  CHECK_FALSE(has(1));
  size_t held = 0;
  for (int i = 0; i < kWritten; ++i) held += has(i);
  CHECK(held < kMiB / 160);
  CHECK(held > kMiB / 200);
}

TEST_CASE("The textbook LRU evicts the least recently used") {
  const Trace trace = {.requests = {0, 1, 0, 2, 0, 1, 2, 2}, .keys = 3};
  CHECK(LruMisses(trace, 1) == 7);
  CHECK(LruMisses(trace, 2) == 5);
  CHECK(LruMisses(trace, 3) == 3);
}

TEST_CASE("The byte-bounded LRU evicts until the new item fits") {
  const SizedTrace trace = {{.requests = {0, 1, 0, 1, 2, 1, 0}, .keys = 3},
                            /*value_sizes=*/{60, 60, 160}};
  REQUIRE(trace.TotalCharge() == 100 + 100 + 200);
  CHECK(ByteBoundedLruMisses(trace, 400).requests == 3);
  CHECK(ByteBoundedLruMisses(trace, 399).requests == 4);
  CHECK(ByteBoundedLruMisses(trace, 299).requests == 5);
  CHECK(ByteBoundedLruMisses(trace, 299).bytes == 4 * 60 + 160);
  // An item that can never fit evicts nothing.
  CHECK(ByteBoundedLruMisses(trace, 199).requests == 6);
}

}  // namespace
}  // namespace slabcache::tools
