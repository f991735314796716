// Binds the steps of get-or-load. slabcache/_loading.py waits between them.
#include "bindings.h"
#include "handle.h"
#include "reading.h"

namespace slabcache::python {
namespace {

using nb::literals::operator""_a;

// Never waits. Returns (value, lease, whether the lease is the caller's). The
// value is `absent` if there is none, and is a stale one beside an own lease.
// Another caller's lease is to be passed as `awaited` next time. A value that
// cannot be decoded is deleted before that is raised, so that a load can begin.
nb::tuple LoadBegin(const Handle& handle, nb::handle key, nb::handle lease_time,
                    nb::handle stale, nb::handle tags, uint64_t awaited,
                    nb::handle absent) {
  const Key name(key);
  const Keys names(tags, "tag");
  Reading reading(handle.codec());
  Destination to(reading);
  const slabcache_load_options options = {sizeof options,
                                          ToMilliseconds(lease_time),
                                          0,
                                          ToMilliseconds(stale),
                                          names.views.data(),
                                          names.views.size(),
                                          Destination::Allocate,
                                          &to};
  void* bytes = nullptr;
  slabcache_item item;
  uint64_t lease = awaited;
  const slabcache_status status = reading.End(slabcache_load_begin_with_options(
      handle.engine(), name.data(), name.size(), &options, &bytes, &item,
      &lease));
  const bool leased = status == SLABCACHE_LEASED;
  nb::object value = nb::borrow(absent);
  try {
    if (bytes != nullptr) value = to.Decode(key, item.size, item.flags);
  } catch (nb::python_error& error) {
    const bool is_undecodable = error.matches(ErrorClass("SerializationError"));
    if (leased && is_undecodable) {  // The load will replace it.
      error.restore();
      PyErr_Clear();
      return nb::make_tuple(absent, lease, true);
    }
    if (leased) {
      slabcache_load_abandon(handle.engine(), name.data(), name.size(), lease);
    } else if (is_undecodable) {
      slabcache_delete_cas(handle.engine(), name.data(), name.size(), item.cas);
    }
    throw;
  }
  return nb::make_tuple(value, lease, leased);
}

// The seconds to sleep before the next LoadBegin(), or 0 to stop waiting.
double LoadPause(double waited_seconds, nb::handle timeout) {
  constexpr double kMicrosecondsPerSecond = 1e6;
  const auto waited_us =
      static_cast<int64_t>(waited_seconds * kMicrosecondsPerSecond);
  return slabcache_load_pause_us(waited_us, ToMilliseconds(timeout)) /
         kMicrosecondsPerSecond;
}

bool LoadFinish(const Handle& handle, nb::handle key, nb::handle value,
                nb::handle ttl, uint64_t lease) {
  const Encoded encoded = handle.codec().Encode(value);
  return Succeeded(handle.Store(key, encoded, handle.TtlMs(ttl), nb::tuple(),
                                SLABCACHE_IF_LEASE_HELD, lease));
}

bool LoadAbandon(const Handle& handle, nb::handle key, uint64_t lease) {
  const Key name(key);
  return Succeeded(
      slabcache_load_abandon(handle.engine(), name.data(), name.size(), lease));
}

}  // namespace

void BindLoading(nb::module_& module, nb::class_<Handle>& handle) {
  module.attr("AFTER_MISS") = SLABCACHE_AFTER_MISS;
  module.def("load_pause", LoadPause);
  handle.def("_load_begin", LoadBegin)
      .def("_load_finish", LoadFinish, "key"_a.none(), "value"_a.none(),
           "ttl"_a.none(), "lease"_a)
      .def("_load_abandon", LoadAbandon);
}

}  // namespace slabcache::python
