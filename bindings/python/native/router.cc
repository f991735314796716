// Binds key routing. slabcache.Router adds the Python-shaped constructor.
#include "slabcache/router.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "bindings.h"
#include "codec.h"

namespace slabcache::python {
namespace {

using nb::literals::operator""_a;

class Router {
 public:
  Router(const nb::tuple& nodes, int scheme, uint32_t virtual_nodes) {
    std::vector<Text> owners;
    std::vector<const char*> texts;
    for (const nb::handle node : nodes) {
      texts.push_back(owners.emplace_back(ToCString(node)).data());
    }
    slabcache_router_t* router = nullptr;
    Check(slabcache_router_open(texts.data(), texts.size(),
                                static_cast<slabcache_scheme>(scheme),
                                virtual_nodes, &router));
    router_.reset(router);
    slabcache_node node;
    while (Succeeded(slabcache_router_node(router, names_.size(), &node))) {
      names_.emplace_back(node.name);
    }
  }

  nb::tuple Nodes() const {
    nb::list names;
    for (const nb::str& name : names_) names.append(name);
    return nb::tuple(names);
  }

  nb::str Route(nb::handle key) const {
    const Text name(key);
    size_t index = 0;
    Check(slabcache_route(router_.get(), name.data(), name.size(), &index));
    return names_[index];
  }

  nb::list Failover(nb::handle key, nb::handle limit) const {
    size_t wanted = names_.size();
    if (!limit.is_none() && !nb::try_cast(limit, wanted)) {
      Raise("InvalidArgumentError", "count must be a whole number, 0 or more");
    }
    const Text name(key);
    std::vector<size_t> indexes(std::min(wanted, names_.size()));
    size_t count = 0;
    Check(slabcache_route_failover(router_.get(), name.data(), name.size(),
                                   indexes.data(), indexes.size(), &count));
    nb::list nodes;
    for (size_t i = 0; i < count; ++i) nodes.append(names_[indexes[i]]);
    return nodes;
  }

 private:
  std::unique_ptr<slabcache_router_t, decltype(&slabcache_router_close)>
      router_{nullptr, slabcache_router_close};
  std::vector<nb::str> names_;
};

}  // namespace

void BindRouter(nb::module_& module) {
  nb::dict schemes;
  schemes["ring"] = int{SLABCACHE_RING};
  schemes["ketama"] = int{SLABCACHE_KETAMA};
  schemes["modulo"] = int{SLABCACHE_MODULO};
  module.attr("SCHEMES") = schemes;

  nb::class_<Router>(module, "Router")
      .def(nb::init<const nb::tuple&, int, uint32_t>())
      .def_prop_ro("nodes", &Router::Nodes, "Each node, as HOST:PORT.")
      .def("route", &Router::Route, "key"_a,
           "Return the key's node, as HOST:PORT.")
      .def("failover", &Router::Failover, "key"_a, "count"_a = nb::none(),
           "Return up to `count` distinct nodes to try, the key's own first.");
}

}  // namespace slabcache::python
