#include "slabcache/router.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "doctest/doctest.h"
#include "slabcache/routing.h"
#include "tools/testbed/lists.h"

namespace slabcache::testing {
namespace {

constexpr Scheme kSchemes[] = {Scheme::kRing, Scheme::kKetama, Scheme::kModulo};

// Each key's node, as one digit of its index.
std::string Placement(const Router& router, int keys) {
  std::string digits;
  for (const std::string& key : Keys(keys)) {
    digits += std::to_string(router.Route(key).index);
  }
  return digits;
}

std::vector<std::string> RandomList(std::mt19937& random) {
  std::vector<std::string> nodes = Hosts(2 + static_cast<int>(random() % 12));
  for (std::string& node : nodes) {
    node += ":11211:" + std::to_string(1 + random() % 5);
  }
  return nodes;
}

std::string Refusal(const std::vector<std::string>& nodes,
                    RouterOptions options = {}) {
  const Result<Router> router = Router::Open(nodes, options);
  CHECK(router.status() == SLABCACHE_INVALID_ARGUMENT);
  return std::string(router.status().message());
}

TEST_CASE("keys stay where earlier releases put them") {
  // From independent models of the rules in docs/routing.md.
  CHECK(Placement(*Router::Open(Hosts(3)), 10) == "2221221201");
  CHECK(Placement(*Router::Open(Hosts(3), {Scheme::kKetama}), 10) ==
        "1211121000");
  CHECK(Placement(*Router::Open(Hosts(3), {Scheme::kModulo}), 10) ==
        "0221101121");
}

TEST_CASE("shares follow the weights, and keys follow the shares") {
  const std::vector<std::string> keys = Keys(100000);
  for (const Scheme scheme : kSchemes) {
    const Router router = *Router::Open({"a:1:1", "b:1:3", "c:1:6"}, {scheme});
    std::vector<double> counted(3);
    for (const std::string& key : keys) {
      counted[router.Route(key).index] += 1e-5;
    }
    double total = 0;
    for (const Node& node : router.nodes()) {
      CHECK(std::abs(node.share - node.weight / 10.0) < 0.05);
      CHECK(std::abs(node.share - counted[node.index]) < 0.005);
      total += node.share;
    }
    CHECK(std::abs(total - 1) < 1e-12);
  }
}

TEST_CASE("on the ring, a node that comes or goes moves only its own keys") {
  std::mt19937 random(1);
  const std::vector<std::string> keys = Keys(2000);
  for (int round = 0; round < 40; ++round) {
    const RouterOptions options = {.virtual_nodes = 1u + round * 5};
    std::vector<std::string> nodes = RandomList(random);
    const Router with = *Router::Open(nodes, options);
    const int gone = static_cast<int>(random() % nodes.size());
    nodes.erase(nodes.begin() + gone);
    std::ranges::shuffle(nodes, random);
    const Router without = *Router::Open(nodes, options);
    CHECK(std::ranges::all_of(keys, [&](const std::string& key) {
      const std::vector<Node> order = with.Failover(key, 2);
      const bool moves = with.Route(key).name == with.nodes()[gone].name;
      return without.Route(key).name == order.at(moves ? 1 : 0).name;
    }));
  }
}

TEST_CASE("on the ring, names decide a shared point, not order or history") {
  // Each key is the label of a point, and both labels hash to one position.
  const std::string first = "cache472.example:11211";
  const std::string second = "cache530.example:11211";
  for (const std::string& key : {first + "-132", second + "-101"}) {
    std::vector<std::string> nodes = Hosts(20);
    const auto owner = [&] {
      return std::string(Router::Open(nodes)->Route(key).name);
    };
    nodes.push_back(second);
    CHECK(owner() == second);
    nodes.push_back(first);
    CHECK(owner() == first);
    CHECK(Router::Open(nodes)->Failover(key, 2).at(1).name == second);
    std::ranges::reverse(nodes);
    CHECK(owner() == first);
    std::erase(nodes, second);
    CHECK(owner() == first);
  }
}

TEST_CASE("a ring of one point takes the hashes on both sides of it") {
  const Router router = *Router::Open({"a"}, {.virtual_nodes = 1});
  CHECK(Placement(router, 100) == std::string(100, '0'));
  CHECK(router.nodes()[0].share == 1);
}

TEST_CASE("failover lists each node once, from the key's own") {
  for (const Scheme scheme : kSchemes) {
    const Router router = *Router::Open(Hosts(7), {scheme});
    CHECK(router.Failover("key", 0).empty());
    CHECK(std::ranges::all_of(Keys(2000), [&](const std::string& key) {
      const std::vector<Node> all = router.Failover(key, 100);
      std::set<size_t> distinct;
      for (const Node& node : all) distinct.insert(node.index);
      return all.size() == 7 && distinct.size() == 7 &&
             all[0].index == router.Route(key).index &&
             all[2].index == router.Failover(key, 3).back().index;
    }));
  }
}

TEST_CASE("ketama's failover leaves out a node that has no points") {
  const Router router = *Router::Open({"a:1:1", "b:1:999"}, {Scheme::kKetama});
  CHECK(router.nodes()[0].share == 0);
  CHECK(router.Failover("key", 2).size() == 1);
}

TEST_CASE("a node's port and weight are optional") {
  const Router router = *Router::Open({"a", " B:80:2 ", "[::1]", "[::1]:5:3"});
  std::string text;
  for (const Node& node : router.nodes()) {
    text.append(node.name).append(" ").append(node.host);
    text += " " + std::to_string(node.port) + " " +
            std::to_string(node.weight) + ", ";
  }
  CHECK(text ==
        "a:11211 a 11211 1, B:80 B 80 2, [::1]:11211 ::1 11211 1, "
        "[::1]:5 ::1 5 3, ");
}

TEST_CASE("a bad list is refused with its cause") {
  using doctest::Contains;
  const auto check = [](const std::string& message, const char* cause) {
    CHECK(message.c_str() == Contains(cause));
  };
  check(Refusal({}), "empty");
  check(Refusal({"a", "b", "A:11211:2"}), "duplicate");
  for (const char* node :
       {"a:1:0", "a:1:-1", "a:1:1.5", "a:1:", "a:1:nan", "a:1:4294967296"}) {
    check(Refusal({node}), "the weight must");
  }
  for (const char* node : {"a:", "a:0", "a:65536", "a:http", "tcp://a"}) {
    check(Refusal({node}), "the port must");
  }
  for (const char* node : {"", "a b", "a,b", "/run/socket", "[]"}) {
    check(Refusal({node}), "a host is");
  }
  for (const char* node : {"::1", "fe80::1:2:3", "[::1", "[::1]x", "a:1:1:1"}) {
    check(Refusal({node}), "brackets");
  }
  check(Refusal({"\x1b[2J"}), "\\x1b");
  check(Refusal({std::string("a\0b", 3)}), "NUL");
  check(Refusal({"a:1:4294967295"}), "smaller weights");
  check(Refusal({"a"}, {.virtual_nodes = 0xffffffff}), "fewer virtual nodes");
  check(Refusal({"a"}, {Scheme::kKetama, 10}), "only the ring");
  check(Refusal(Hosts(26215), {Scheme::kKetama}), "at most 26214");
  check(Refusal({"a"}, {static_cast<Scheme>(3)}), "the scheme");
}

TEST_CASE("the C interface refuses NULL, except for an empty key") {
  const char* nodes[] = {"a", nullptr};
  slabcache_router_t* handle = nullptr;
  CHECK(slabcache_router_open(nodes, 2, SLABCACHE_RING, 0, &handle) ==
        SLABCACHE_INVALID_ARGUMENT);
  CHECK(slabcache_router_open(nullptr, 1, SLABCACHE_RING, 0, &handle) ==
        SLABCACHE_INVALID_ARGUMENT);
  size_t index = 9;
  CHECK(slabcache_route(nullptr, "k", 1, &index) == SLABCACHE_INVALID_ARGUMENT);
  for (const Scheme scheme : kSchemes) {
    const Router router = *Router::Open({"a"}, {scheme});
    CHECK(slabcache_route(router.handle(), nullptr, 1, &index) ==
          SLABCACHE_INVALID_ARGUMENT);
    CHECK(slabcache_route_failover(router.handle(), "k", 1, nullptr, 1,
                                   &index) == SLABCACHE_INVALID_ARGUMENT);
    CHECK(slabcache_route(router.handle(), nullptr, 0, &index) == SLABCACHE_OK);
    CHECK(index == 0);
  }
}

TEST_CASE("threads share a router") {
  for (const Scheme scheme : kSchemes) {
    const Router router = *Router::Open(Hosts(9), {scheme});
    std::string theirs;
    std::thread other([&] { theirs = Placement(router, 5000); });
    const std::string ours = Placement(router, 5000);
    other.join();
    CHECK(ours == theirs);
  }
}

}  // namespace
}  // namespace slabcache::testing
