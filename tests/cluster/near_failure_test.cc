// The near cache while a server dies, hangs and returns.
#include <functional>
#include <string>
#include <vector>

#include "doctest/doctest.h"
#include "slabcache/near_cache.h"
#include "tests/cluster/fleet.h"
#include "tools/testbed/stock_client.h"

namespace slabcache::testing {
namespace {

bool Says(const Status& status, const std::string& words) {
  return status.message().find(words) != std::string::npos;
}

// One for each of libmemcached's ways to send a write.
std::vector<std::function<Status()>> Writes(NearCache& cache,
                                            const std::string& key) {
  return {[&] { return cache.Set(key, "v"); },
          [&] { return cache.Append(key, std::string(32 * kMiB, 'v')); },
          [&] { return cache.Increment(key).status(); },
          [&] { return cache.Touch(key, kForever); },
          [&] { return cache.Delete(key); }};
}

TEST_CASE_FIXTURE(Fleet, "a dead server's keys fail alone, until it returns") {
  const std::string dead = KeyOn(1);
  REQUIRE(cache.Set(dead, "v"));
  CHECK(Read(dead) == "v");
  servers[1].Kill();
  CHECK(Read(dead) == "v");
  clock.Advance(kStaleness);
  CHECK(Read(dead) == "(miss)");
  for (const auto& write : Writes(cache, dead)) {
    clock.Advance(kRetryDelay);
    const Status status = write();
    CHECK(status == SLABCACHE_IO_ERROR);
    CHECK(Says(status, addresses[1]));
  }
  for (const int other : {0, 2}) {
    CHECK(cache.Set(KeyOn(other), "fine"));
    CHECK(Read(KeyOn(other)) == "fine");
    CHECK_FALSE(StockClient({addresses[other]}).Get(dead));
  }

  servers[1].Restart();
  CHECK(cache.Set(dead, "too soon") == SLABCACHE_IO_ERROR);
  clock.Advance(kRetryDelay);
  CHECK(cache.Set(dead, "back"));
  CHECK(Read(dead) == "back");
  CHECK(stock.Get(dead) == "back");
}

TEST_CASE_FIXTURE(Fleet, "a failed write takes the copy with it") {
  const std::string key = KeyOn(0);
  REQUIRE(cache.Set(key, "old"));
  CHECK(Read(key) == "old");
  servers[0].Kill();
  CHECK(cache.Delete(key) == SLABCACHE_IO_ERROR);
  CHECK(Read(key) == "(miss)");
}

TEST_CASE_FIXTURE(Fleet, "a restart between calls costs at most one of them") {
  const std::string key = KeyOn(0);
  const auto restart = [&] {
    servers[0].Kill();
    servers[0].Restart();
    REQUIRE(StockClient(addresses).Set(key, "5"));
  };
  REQUIRE(cache.Set(key, "1"));
  restart();
  CHECK(Read(key) == "5");
  restart();
  CHECK(cache.Set(key, "2"));
  restart();
  // The increment might have been run, so it must not be sent again.
  CHECK(cache.Increment(key).status() == SLABCACHE_IO_ERROR);
  CHECK(*cache.Increment(key) == 6);
}

TEST_CASE_FIXTURE(Fleet, "a hung server costs one wait, and no late reply") {
  cache = Open(Local(), Duration(1000));
  const std::string hung = KeyOn(2);
  REQUIRE(cache.Set(hung, "before"));
  servers[2].Pause();
  const Status miss = cache.Get(hung).status();
  CHECK(miss == SLABCACHE_NOT_FOUND);
  CHECK(Says(miss, "TIMEOUT"));
  CHECK(Says(cache.Get(hung).status(), "not tried"));
  CHECK(Says(cache.Set(hung, "v"), "not tried"));
  CHECK(cache.Set(KeyOn(0), "fine"));
  CHECK(Read(KeyOn(0)) == "fine");

  servers[2].Resume();
  REQUIRE(stock.Set(hung, "after"));
  clock.Advance(kRetryDelay);
  CHECK(Read(hung) == "after");
}

TEST_CASE_FIXTURE(Fleet, "every write to a hung server times out") {
  cache = Open(Local(), Duration(50));
  const std::string hung = KeyOn(0);
  servers[0].Pause();
  for (const auto& write : Writes(cache, hung)) {
    clock.Advance(kRetryDelay);
    const Status status = write();
    CHECK(status == SLABCACHE_IO_ERROR);
    CHECK(Says(status, "TIMEOUT"));
  }
}

}  // namespace
}  // namespace slabcache::testing
