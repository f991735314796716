// Binds the stream of events. slabcache.Listener adds the waiting and the lock.
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bindings.h"
#include "codec.h"
#include "handle.h"

namespace slabcache::python {
namespace {

// One thread at a time uses it.
class Listener {
 public:
  Listener(const Handle& handle, uint32_t kinds, nb::handle prefix,
           uint64_t max_rate, bool samples_keys) {
    const Text start(prefix);
    const slabcache_listen_options options = {
        .size = sizeof options,
        .kinds = kinds,
        .sampling =
            samples_keys ? SLABCACHE_SAMPLE_KEYS : SLABCACHE_SAMPLE_EVENTS,
        .max_rate = max_rate,
        .prefix = start.data(),
        .prefix_size = start.size()};
    slabcache_listener_t* listener = nullptr;
    Check(handle.RunLong([&](slabcache_t* cache) {
      return slabcache_listen(cache, &options, &listener);
    }));
    listener_.reset(listener);
  }

  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() {
    const ReleasedGil released;  // Closing waits for any resize.
    listener_.reset();
  }

  // Up to `limit` events as tuples. It waits only for the first.
  nb::list Take(size_t limit, int64_t wait_ms) {
    std::vector<std::pair<slabcache_event, std::string>> events;
    slabcache_status status = SLABCACHE_OK;
    {
      const ReleasedGil released;
      slabcache_event event;
      while (events.size() < limit &&
             (status = slabcache_listener_next(
                  listener_.get(), events.empty() ? wait_ms : 0, &event)) ==
                 SLABCACHE_OK) {
        events.emplace_back(event, std::string(event.key, event.key_size));
      }
    }
    if (events.empty()) Check(status);
    nb::list tuples;
    for (const auto& [event, key] : events) {
      tuples.append(nb::make_tuple(static_cast<uint32_t>(event.kind),
                                   MakeKey(key), event.size, event.ttl_ms,
                                   event.weight));
    }
    return tuples;
  }

  uint64_t lost() const { return slabcache_listener_lost(listener_.get()); }

 private:
  std::unique_ptr<slabcache_listener_t, decltype(&slabcache_listener_close)>
      listener_{nullptr, slabcache_listener_close};
};

}  // namespace

void BindListener(nb::module_& module) {
  nb::dict kinds;
  for (uint32_t kind = 1; kind <= SLABCACHE_EVENT_ALL; kind *= 2)
    kinds[slabcache_event_name(static_cast<slabcache_event_kind>(kind))] = kind;
  module.attr("EVENT_KINDS") = kinds;
  module.attr("REMOVALS") = SLABCACHE_EVENT_REMOVALS;

  nb::class_<Listener>(module, "Listener")
      .def(nb::init<const Handle&, uint32_t, nb::handle, uint64_t, bool>())
      .def("take", &Listener::Take)
      .def_prop_ro("lost", &Listener::lost);
}

}  // namespace slabcache::python
