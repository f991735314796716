// The near cache on healthy servers.
#include "slabcache/near_cache.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "cluster/near/copies.h"
#include "doctest/doctest.h"
#include "slabcache/near.h"
#include "tests/cluster/fleet.h"
#include "tools/testbed/lists.h"

namespace slabcache::testing {
namespace {

using std::chrono::days;
using std::chrono::seconds;

// The seconds that the server gives a key, or -1 for ever. libmemcached has no
// call for this.
int64_t SecondsLeft(const Fleet& fleet, const std::string& key) {
  const sockaddr_in address = {
      .sin_family = AF_INET,
      .sin_port = htons(fleet.cache.router().Route(key).port),
      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  REQUIRE(connect(connection, reinterpret_cast<const sockaddr*>(&address),
                  sizeof address) == 0);
  const std::string request = "mg " + key + " t\r\n";
  std::string reply(64, '\0');
  REQUIRE(write(connection, request.data(), request.size()) > 0);
  REQUIRE(read(connection, reply.data(), reply.size()) > 0);
  close(connection);
  REQUIRE(reply.starts_with("HD t"));
  return std::stoll(reply.substr(4));
}

TEST_CASE_FIXTURE(Fleet, "a stock client finds each key where we put it") {
  std::set<size_t> used;
  for (const std::string& key : Keys(300)) {
    REQUIRE(cache.Set(key, "ours " + key));
    REQUIRE(stock.Get(key) == "ours " + key);
    REQUIRE(stock.Set(key, "theirs " + key));
    REQUIRE(Read(key) == "theirs " + key);
    used.insert(stock.Route(key));
  }
  CHECK(used.size() == 3);
}

TEST_CASE_FIXTURE(Fleet, "a copy is served up to the bound and no longer") {
  CHECK(Read("k") == "(miss)");
  REQUIRE(stock.Set("k", "old"));
  CHECK(Read("k") == "old");
  REQUIRE(stock.Set("k", "new"));
  clock.Advance(kStaleness - Duration(1));
  CHECK(Read("k") == "old");
  clock.Advance(Duration(1));
  CHECK(Read("k") == "new");
  REQUIRE(stock.Set("k", "newer"));
  CHECK(Read("k") == "new");
}

TEST_CASE_FIXTURE(Fleet, "every write shows in the next read") {
  CHECK(cache.Replace("k", "0") == SLABCACHE_NOT_STORED);
  CHECK(cache.Increment("k").status() == SLABCACHE_NOT_FOUND);
  CHECK(cache.Add("k", "1"));
  CHECK(Read("k") == "1");
  CHECK(cache.Add("k", "2") == SLABCACHE_NOT_STORED);
  CHECK(cache.Replace("k", "3"));
  CHECK(Read("k") == "3");
  CHECK(cache.Append("k", "4"));
  CHECK(Read("k") == "34");
  CHECK(cache.Prepend("k", "2"));
  CHECK(Read("k") == "234");
  CHECK(*cache.Increment("k", 10'000'000'000) == 10'000'000'234);
  CHECK(Read("k") == "10000000234");
  CHECK(*cache.Decrement("k", 4) == 10'000'000'230);
  CHECK(Read("k") == "10000000230");
  CHECK(cache.Touch("k", Duration(-1)));
  CHECK(Read("k") == "(miss)");
  CHECK(cache.Set("k", "text"));
  CHECK(cache.Increment("k").status() == SLABCACHE_NOT_A_NUMBER);
  CHECK(Read("k") == "text");
  CHECK(cache.Delete("k"));
  CHECK(Read("k") == "(miss)");
  CHECK(cache.Delete("k") == SLABCACHE_NOT_FOUND);
}

TEST_CASE_FIXTURE(Fleet, "values and flags survive both tiers") {
  // The last is too large for the local cache.
  cache = Open(*Cache::Open({.max_value_size = 100 * kKiB}, &clock));
  for (const std::string& value :
       {std::string(), std::string("\0\r\nEND\r\n", 8),
        std::string(900'000, 'v')}) {
    REQUIRE(cache.Set("k", value, {.flags = 0xffffffff}));
    for (int read = 0; read < 2; ++read) {
      const Item item = *cache.Get("k");
      CHECK(item.value == value);
      CHECK(item.flags == 0xffffffff);
      CHECK(item.ttl == kForever);
    }
  }
  REQUIRE(cache.Set("k", "small"));
  CHECK(Read("k") == "small");
  CHECK(cache.Set("k", std::string(2 * kMiB, 'v')) == SLABCACHE_TOO_LARGE);
  CHECK(Read("k") == "(miss)");
  CHECK(cache.Set("k", "the server is still in use"));
}

TEST_CASE_FIXTURE(Fleet, "a swap that would keep the TTL is refused") {
  REQUIRE(cache.Set("k", "kept"));
  CHECK(cache.CompareAndSwap("k", "new", cache.Get("k")->cas, {kKeepTtl}) ==
        SLABCACHE_INVALID_ARGUMENT);
  CHECK(stock.Get("k") == "kept");
}

TEST_CASE_FIXTURE(Fleet, "a write with tags or a stale period is refused") {
  CHECK(cache.Set("key", "value", {.tags = {"tenant"}}) ==
        SLABCACHE_INVALID_ARGUMENT);
  CHECK(cache.Add("key", "value", {.stale = seconds(1)}) ==
        SLABCACHE_INVALID_ARGUMENT);
  CHECK(cache.Get("key").status() == SLABCACHE_NOT_FOUND);
}

TEST_CASE_FIXTURE(Fleet, "a copy carries the server's CAS token") {
  CHECK(cache.CompareAndSwap("k", "v", 1) == SLABCACHE_NOT_FOUND);
  REQUIRE(cache.Set("k", "first"));
  const uint64_t token = cache.Get("k")->cas;
  REQUIRE(stock.Set("k", "theirs"));
  CHECK(cache.Get("k")->cas == token);
  CHECK(cache.CompareAndSwap("k", "ours", token) == SLABCACHE_EXISTS);
  CHECK(Read("k") == "theirs");
  CHECK(cache.CompareAndSwap("k", "ours", cache.Get("k")->cas));
  CHECK(cache.CompareAndSwap("k", "delete k", 0) == SLABCACHE_EXISTS);
  CHECK(cache.CompareAndSwap("k", "v", UINT64_MAX) == SLABCACHE_EXISTS);
  CHECK(Read("k") == "ours");
}

TEST_CASE_FIXTURE(Fleet, "TTLs reach the servers, and are never cut short") {
  for (const Duration ttl :
       {Duration(1), Duration(500), Duration(seconds(60)),
        Duration(days(30) - seconds(1)), Duration(days(30)), Duration(days(31)),
        Duration(days(365))}) {
    CAPTURE(ttl.count());
    REQUIRE(cache.Set("set", "v", {.ttl = ttl}));
    REQUIRE(cache.Set("touched", "v"));
    REQUIRE(cache.Touch("touched", ttl));
    for (const char* key : {"set", "touched"}) {
      const seconds left(SecondsLeft(*this, key));
      CHECK((left >= ttl && left <= ttl + seconds(4)));
    }
  }
  for (const Duration ttl :
       {kForever, Duration(seconds(int64_t{1} << 31)), Duration::max()}) {
    REQUIRE(cache.Set("k", "v", {.ttl = ttl}));
    CHECK(SecondsLeft(*this, "k") == -1);
  }
  REQUIRE(cache.Set("k", "v", {.ttl = Duration::min()}));
  CHECK(Read("k") == "(miss)");
}

TEST_CASE_FIXTURE(Fleet, "a copy of our own short-lived write goes with it") {
  REQUIRE(cache.Set("k", "brief", {.ttl = seconds(10)}));
  CHECK(Read("k") == "brief");
  REQUIRE(stock.Set("k", "later"));
  clock.Advance(seconds(9));
  CHECK(Read("k") == "brief");
  clock.Advance(seconds(5));
  CHECK(Read("k") == "later");
}

TEST_CASE_FIXTURE(Fleet, "keys that the protocol cannot carry are refused") {
  for (const std::string& key :
       {std::string(), std::string(251, 'k'), std::string("a b"),
        std::string("a\r\nb"), std::string("a\0b", 3), std::string("a\x7f")}) {
    CHECK(cache.Get(key).status() == SLABCACHE_INVALID_ARGUMENT);
    CHECK(cache.Set(key, "v") == SLABCACHE_INVALID_ARGUMENT);
    CHECK(cache.Increment(key).status() == SLABCACHE_INVALID_ARGUMENT);
    CHECK(cache.Delete(key) == SLABCACHE_INVALID_ARGUMENT);
  }
  for (const std::string& key : {std::string(250, 'k'), std::string("clé")}) {
    CHECK(cache.Set(key, "v"));
    CHECK(Read(key) == "v");
  }
}

TEST_CASE("a fetch that a write overtakes leaves no copy") {
  SteppedClock clock;
  internal::Copies copies(*Cache::Open({}, &clock), seconds(60), clock);
  const auto overtaken = [&] {
    copies.Invalidate("k", kForever);
    return Item{"old"};
  };
  CHECK(copies.Get("k", overtaken)->value == "old");
  CHECK(copies.Get("k", [] { return Item{"new"}; })->value == "new");
}

TEST_CASE("the time that a fetch takes counts against the bound") {
  SteppedClock clock;
  internal::Copies copies(*Cache::Open({}, &clock), seconds(60), clock);
  const auto slow = [&] {
    clock.Advance(seconds(50));
    return Item{"old"};
  };
  const auto fresh = [] { return Item{"new"}; };
  CHECK(copies.Get("k", slow)->value == "old");
  CHECK(copies.Get("k", fresh)->value == "old");
  clock.Advance(seconds(10));
  CHECK(copies.Get("k", fresh)->value == "new");
}

TEST_CASE_FIXTURE(Fleet, "threads read their own writes amid others' fetches") {
  REQUIRE(cache.Set("k", "0"));
  std::atomic<int> stale = 0;
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int round = 0; round < 1000; ++round) {
        const uint64_t written = *cache.Increment("k");
        if (std::stoull(Read("k")) < written) ++stale;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(stale == 0);
  CHECK(Read("k") == "4000");
}

TEST_CASE_FIXTURE(Fleet, "users of one file share copies and see all writes") {
  const std::string path = std::getenv("TEST_TMPDIR") + std::string("/near");
  cache = Open(*Cache::OpenFile(path, {.memory_limit = 8 * kMiB}));
  NearCache other = Open(*Cache::OpenFile(path));
  REQUIRE(stock.Set("k", "copied"));
  CHECK(other.Get("k")->value == "copied");
  REQUIRE(stock.Set("k", "unseen"));
  CHECK(Read("k") == "copied");
  REQUIRE(other.Set("k", "written"));
  CHECK(Read("k") == "written");
}

TEST_CASE_FIXTURE(Fleet, "a forked child leaves the parent's sockets alone") {
  const std::string key = KeyOn(0);
  REQUIRE(cache.Set(key, "0"));
  const pid_t child = fork();
  bool counted = true;
  for (int i = 0; i < 500; ++i) {
    counted = counted && cache.Increment(key).ok() && cache.Get(key).ok();
  }
  if (child == 0) {
    cache = Open(Local());  // Closes the inherited one.
    _exit(counted ? 0 : 1);
  }
  int child_status = -1;
  waitpid(child, &child_status, 0);
  CHECK(child_status == 0);
  CHECK(counted);
  CHECK(cache.Increment(key).value() == 1001);
}

TEST_CASE_FIXTURE(Fleet, "the C interface") {
  const char* list[] = {addresses[0].c_str(), addresses[1].c_str(),
                        addresses[2].c_str()};
  slabcache_near_config config = slabcache_near_defaults(0);
  slabcache_near_t* near = nullptr;
  CHECK(slabcache_near_open(list, 3, &config, &near) ==
        SLABCACHE_INVALID_ARGUMENT);
  CHECK(slabcache_near_message() == doctest::Contains("staleness"));
  config = slabcache_near_defaults(60000);
  config.timeout_ms = 30000;
  CHECK(slabcache_near_open(list, 0, &config, &near) ==
        SLABCACHE_INVALID_ARGUMENT);
  REQUIRE(slabcache_near_open(list, 3, &config, &near) == SLABCACHE_OK);

  CHECK(slabcache_near_add(near, "k", 1, "1", 1, 0, 0) == SLABCACHE_OK);
  CHECK(slabcache_near_replace(near, "k", 1, "2", 1, 7, 0) == SLABCACHE_OK);
  CHECK(slabcache_near_append(near, "k", 1, "3", 1) == SLABCACHE_OK);
  CHECK(slabcache_near_prepend(near, "k", 1, "1", 1) == SLABCACHE_OK);
  uint64_t number = 0;
  CHECK(slabcache_near_incr(near, "k", 1, 10, nullptr) == SLABCACHE_OK);
  CHECK(slabcache_near_decr(near, "k", 1, 1, &number) == SLABCACHE_OK);
  CHECK(number == 132);
  CHECK(slabcache_near_touch(near, "k", 1, 1'000'000) == SLABCACHE_OK);
  CHECK(SecondsLeft(*this, "k") > 990);

  char buffer[3];
  slabcache_item item;
  CHECK(slabcache_near_get(near, "k", 1, buffer, 2, &item) ==
        SLABCACHE_BUFFER_TOO_SMALL);
  CHECK(slabcache_near_get(near, "k", 1, buffer, item.size, &item) ==
        SLABCACHE_OK);
  CHECK(std::string(buffer, item.size) == "132");
  CHECK(item.flags == 7);
  CHECK(slabcache_stat(slabcache_near_local(near), "get_hits", &number) ==
        SLABCACHE_OK);
  CHECK(number == 1);
  CHECK(slabcache_near_cas(near, "k", 1, "v", 1, 0, 0, item.cas) ==
        SLABCACHE_OK);
  CHECK(stock.Get("k") == "v");
  CHECK(slabcache_near_set(near, "k", 1, nullptr, 0, 0, 0) == SLABCACHE_OK);
  CHECK(slabcache_near_set(near, "k", 1, nullptr, 1, 0, 0) ==
        SLABCACHE_INVALID_ARGUMENT);
  CHECK(slabcache_near_delete(near, "k", 1) == SLABCACHE_OK);
  CHECK(slabcache_near_get(near, "k", 1, nullptr, 0, nullptr) ==
        SLABCACHE_NOT_FOUND);
  CHECK(slabcache_near_delete(nullptr, "k", 1) == SLABCACHE_INVALID_ARGUMENT);
  slabcache_near_close(near);
}

}  // namespace
}  // namespace slabcache::testing
