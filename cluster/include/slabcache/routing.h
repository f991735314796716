// Key routing in C++: an inline layer over router.h, whose comments give the
// exact rules.
//
//   auto router = slabcache::Router::Open({"a:11211", "b:11211:2"}).value();
//   std::cout << router.Route("user:42").name;
#ifndef SLABCACHE_ROUTING_H_
#define SLABCACHE_ROUTING_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include "slabcache/router.h"
#include "slabcache/slabcache.h"
#include "slabcache/status.h"

namespace slabcache {

enum class Scheme {
  kRing = SLABCACHE_RING,
  kKetama = SLABCACHE_KETAMA,
  kModulo = SLABCACHE_MODULO,
};

struct RouterOptions {
  Scheme scheme = Scheme::kRing;
  // The ring's points for each unit of weight; 0 is the default, 160.
  uint32_t virtual_nodes = 0;
};

// The strings last as long as the router, or any copy of it.
struct Node {
  std::string_view name;  // "HOST:PORT"
  std::string_view host;
  uint16_t port = 0;
  uint32_t weight = 0;
  size_t index = 0;  // In the list that the router was given.
  double share = 0;  // Of all hashes, from 0 to 1.
};

// Immutable, so any number of threads may share it. Copies share one table.
class Router {
 public:
  // Each of the nodes is "HOST[:PORT[:WEIGHT]]".
  static Result<Router> Open(const std::vector<std::string>& nodes,
                             RouterOptions options = {}) {
    std::vector<const char*> texts;
    texts.reserve(nodes.size());
    for (const std::string& node : nodes) {
      if (node.find('\0') != std::string::npos) {
        return Status(SLABCACHE_INVALID_ARGUMENT, "a node has a NUL byte");
      }
      texts.push_back(node.c_str());
    }
    slabcache_router_t* handle = nullptr;
    Status status(
        slabcache_router_open(texts.data(), texts.size(),
                              static_cast<slabcache_scheme>(options.scheme),
                              options.virtual_nodes, &handle));
    if (!status) return status;
    return Router(handle);
  }
  // Takes over a handle from slabcache_router_open().
  explicit Router(slabcache_router_t* handle)
      : handle_(handle, slabcache_router_close) {
    slabcache_node node;
    for (size_t i = 0; slabcache_router_node(handle, i, &node) == SLABCACHE_OK;
         ++i) {
      nodes_.push_back({node.name, node.host, node.port, node.weight, i});
      slabcache_router_share(handle, i, &nodes_.back().share);
    }
  }

  const slabcache_router_t* handle() const { return handle_.get(); }
  const std::vector<Node>& nodes() const { return nodes_; }

  const Node& Route(std::string_view key) const {
    size_t index = 0;
    slabcache_route(handle(), key.data(), key.size(), &index);
    return nodes_[index];
  }

  // Up to `count` distinct nodes in the order to try them, the key's own first.
  std::vector<Node> Failover(std::string_view key, size_t count) const {
    std::vector<size_t> indexes(std::min(count, nodes_.size()));
    size_t found = 0;
    if (slabcache_route_failover(handle(), key.data(), key.size(),
                                 indexes.data(), indexes.size(),
                                 &found) == SLABCACHE_NO_MEMORY) {
      detail::Throw(std::bad_alloc());
    }
    std::vector<Node> nodes(found);
    for (size_t i = 0; i < found; ++i) nodes[i] = nodes_[indexes[i]];
    return nodes;
  }

 private:
  std::shared_ptr<slabcache_router_t> handle_;
  std::vector<Node> nodes_;
};

}  // namespace slabcache

#endif  // SLABCACHE_ROUTING_H_
