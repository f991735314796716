// Our ketama against libmemcached's, key by key.
#include <libmemcached/memcached.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "doctest/doctest.h"
#include "slabcache/routing.h"
#include "tools/testbed/lists.h"
#include "tools/testbed/stock_client.h"

namespace slabcache::testing {
namespace {

int Disagreements(const std::vector<std::string>& nodes,
                  const std::vector<std::string>& keys) {
  const Router ours = *Router::Open(nodes, {Scheme::kKetama});
  const StockClient theirs(nodes);
  int count = 0;
  for (const std::string& key : keys) {
    if (ours.Route(key).index != theirs.Route(key)) ++count;
  }
  return count;
}

TEST_CASE("1 to 100 equal nodes, on the default port and on another") {
  const std::vector<std::string> keys = Keys(3000);
  for (int size = 1; size <= 100; ++size) {
    CAPTURE(size);
    CHECK(Disagreements(Hosts(size, ":11211"), keys) == 0);
    CHECK(Disagreements(Hosts(size, ":11212"), keys) == 0);
  }
}

TEST_CASE("1 to 100 nodes of random ports and weights") {
  std::mt19937 random(1);
  const std::vector<std::string> keys = Keys(3000);
  constexpr unsigned kLargestWeights[] = {3, 100, 65536, 0xffffffff};
  for (int size = 1; size <= 100; ++size) {
    std::vector<std::string> nodes = Hosts(size);
    for (std::string& node : nodes) {
      node += ":" + std::to_string(11211 + random() % 2) + ":" +
              std::to_string(1 + random() % kLargestWeights[size % 4]);
    }
    CAPTURE(size);
    CHECK(Disagreements(nodes, keys) == 0);
  }
}

TEST_CASE("hosts as they are written, and keys of any bytes and length") {
  std::mt19937 random(2);
  std::vector<std::string> keys = {""};
  while (keys.size() < 1000) {
    keys.push_back(keys.back() + static_cast<char>(random()));
  }
  CHECK(Disagreements({"Cache.Example", "192.0.2.1:1", "[2001:db8::1]:11211",
                       "[2001:db8::2]:11212:2"},
                      keys) == 0);
}

TEST_CASE("hashes above the last point and below the first") {
  const std::vector<std::string> keys = Keys(200000);
  const auto [lowest, highest] =
      std::ranges::minmax(keys, {}, [](const std::string& key) {
        return memcached_generate_hash_value(key.data(), key.size(),
                                             MEMCACHED_HASH_MD5);
      });
  for (int size = 2; size <= 10; ++size) {
    const Router router = *Router::Open(Hosts(size), {Scheme::kKetama});
    CHECK(router.Route(highest).index == router.Route(lowest).index);
    CHECK(Disagreements(Hosts(size), {lowest, highest}) == 0);
  }
}

TEST_CASE("a hash exactly on a point, and on a point that two nodes share") {
  std::vector<std::string> labels;
  for (int i = 0; i < 40; ++i) {
    labels.push_back("cache37.example-" + std::to_string(i));
  }
  // Label 31 has the position of one of cache2.example's points.
  for (const std::vector<std::string>& nodes :
       {std::vector<std::string>{"cache2.example", "cache37.example", "other"},
        {"cache37.example", "cache2.example", "other"},
        {"cache2.example", "other"},
        {"cache37.example", "other"}}) {
    CHECK(Router::Open(nodes, {Scheme::kKetama})->Route(labels[31]).index == 0);
    CHECK(Disagreements(nodes, labels) == 0);
  }
}

}  // namespace
}  // namespace slabcache::testing
