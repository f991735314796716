// Binds the Handle type, with the operations on a cache as a whole.
#include <memory>
#include <utility>

#include "bindings.h"
#include "handle.h"

namespace slabcache::python {
namespace {

using nb::literals::operator""_a;
using Allocation = std::unique_ptr<void, decltype(&slabcache_free)>;

// ---- Opening ----

void Initialize(Handle* self, const ManualClock* clock, nb::object dumps,
                nb::object loads, nb::object buffers, nb::handle default_ttl) {
  new (self)
      Handle(clock, {std::move(dumps), std::move(loads), std::move(buffers)},
             default_ttl.is_none() ? 0 : ToMilliseconds(default_ttl));
}

bool Connect(Handle& handle, nb::handle path, nb::handle options) {
  return handle.Connect(path.is_none() ? nullptr : ToCString(path).data(),
                        ToCString(options).data());
}

int Origin(const Handle& handle) {
  slabcache_origin origin = SLABCACHE_CREATED;
  Check(slabcache_get_origin(handle.engine(), &origin));
  return origin;
}

uint32_t Changes(const Handle& handle) {
  uint32_t changes = 0;
  Check(slabcache_get_changes(handle.engine(), &changes));
  return changes;
}

// ---- Statistics and upkeep ----

nb::str Stats(const Handle& handle, nb::handle group) {
  const Text name = ToCString(group);
  char* text = nullptr;
  Check(handle.RunLong([&](slabcache_t* cache) {
    return slabcache_stats(cache, name.data(), &text);
  }));
  const Allocation owner(text, slabcache_free);
  return nb::str(text);
}

nb::str Prometheus(const Handle& handle) {
  char* text = nullptr;
  Check(handle.RunLong(
      [&](slabcache_t* cache) { return slabcache_prometheus(cache, &text); }));
  const Allocation owner(text, slabcache_free);
  return nb::str(text);
}

void Snapshot(const Handle& handle, nb::handle path) {
  const Text name = ToCString(path);
  Check(handle.RunLong([&](slabcache_t* cache) {
    return slabcache_snapshot(cache, name.data());
  }));
}

void Resize(const Handle& handle, uint64_t bytes) {
  Check(handle.RunLong(
      [bytes](slabcache_t* cache) { return slabcache_resize(cache, bytes); }));
}

template <auto kCall>
void RunLong(const Handle& handle) {
  Check(handle.RunLong(kCall));
}

void AdvanceClock(ManualClock& clock, nb::handle duration) {
  constexpr int64_t kLatestMs = int64_t{1} << 60;
  const int64_t step_ms = ToMilliseconds(duration);
  if (step_ms < 0 || step_ms > kLatestMs - *clock.now_ms) {
    Raise("InvalidArgumentError", "a clock takes finite steps, and forward");
  }
  *clock.now_ms += step_ms;
}

}  // namespace

void BindCache(nb::module_& module) {
  nb::class_<ManualClock>(module, "ManualClock",
                          "A clock for tests, which moves only when told to.")
      .def(nb::init())
      .def("advance", AdvanceClock, "duration"_a,
           "Move forward by seconds or a timedelta.");

  module.def("to_milliseconds", ToMilliseconds, "duration"_a.none());
  module.def(
      "key_bytes", [](nb::handle key) { return MakeBytes(Key(key).view()); },
      "key"_a.none());

  nb::class_<Handle> handle(module, "Handle", nb::type_slots(kHandleSlots));
  handle
      .def("__init__", Initialize, "clock"_a.none(), "dumps"_a.none(),
           "loads"_a.none(), "buffers"_a.none(), "default_ttl"_a.none())
      .def("_connect", Connect, "path"_a.none(), "options"_a)
      .def("close", &Handle::Close,
           "Close the cache. Later calls, in any thread, raise ClosedError.")
      .def_prop_ro("closed", &Handle::closed)
      .def("prometheus", Prometheus,
           "Return the cache's metrics in Prometheus's text format.")
      .def("reset_stats", RunLong<slabcache_stats_reset>,
           "Zero the event counters.")
      .def("check", RunLong<slabcache_check>,
           "Verify the cache's structure, or raise BadFileError.")
      .def("_origin", Origin)
      .def("_changes", Changes)
      .def("_resize", Resize)
      .def("_stats", Stats)
      .def("_snapshot", Snapshot);
  BindItems(handle);
  BindListing(module, handle);
  BindLoading(module, handle);
}

}  // namespace slabcache::python
