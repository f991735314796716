// Binds the engine's operations. slabcache.Cache builds the rest from these.
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bindings.h"
#include "handle.h"
#include "heap.h"
#include "reading.h"

namespace slabcache::python {
namespace {

using nb::literals::operator""_a;
using Allocation = std::unique_ptr<void, decltype(&slabcache_free)>;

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

// ---- Reading ----

nb::tuple Gets(const Handle& handle, nb::handle key, nb::handle fallback) {
  slabcache_item item;
  const nb::object value = handle.Get(key, item);
  return value.is_valid() ? nb::make_tuple(value, item.cas)
                          : nb::make_tuple(fallback, nb::none());
}

nb::object GetItem(const Handle& handle, nb::handle key, bool raw) {
  slabcache_item item;
  const nb::object value = handle.Get(key, item, raw);
  if (!value.is_valid()) return nb::none();
  return nb::make_tuple(value, item.flags, item.cas, item.ttl_ms);
}

nb::object GetAndTouch(const Handle& handle, nb::handle key, nb::handle ttl,
                       nb::handle fallback) {
  const Key name(key);
  const int64_t ttl_ms = handle.TtlMs(ttl);
  Reading reading(handle.codec());
  Destination to(reading);
  slabcache_item item;
  const slabcache_status status = reading.End(
      slabcache_get_and_touch_into(handle.engine(), name.data(), name.size(),
                                   ttl_ms, Destination::Allocate, &to, &item));
  return status == SLABCACHE_OK ? to.Decode(key, item.size, item.flags)
                                : nb::borrow(fallback);
}

uint64_t ToUnsigned(const nb::int_& number, const char* name) {
  uint64_t value = 0;
  if (nb::try_cast(number, value)) return value;
  Raise("InvalidArgumentError",
        std::string(name) + " is unsigned: it must be from 0 to 2**64 - 1");
}

nb::object GetRange(const Handle& handle, nb::handle key,
                    const nb::int_& offset, const nb::int_& size) {
  slabcache_item item;
  nb::object bytes = handle.Read(key, ToUnsigned(offset, "offset"),
                                 ToUnsigned(size, "size"), item, /*raw=*/true);
  return bytes.is_valid() ? std::move(bytes) : nb::none();
}

nb::dict GetMany(const Handle& handle, nb::handle iterable) {
  constexpr size_t kBatch = 32;
  const Keys keys(iterable, "key");
  nb::dict found;
  size_t total_size = 0;
  std::array<slabcache_lookup, kBatch> lookups;
  std::array<std::optional<Destination>, kBatch> destinations;
  Reading reading(handle.codec());
  for (size_t first = 0; first < keys.views.size(); first += kBatch) {
    const size_t count = std::min(kBatch, keys.views.size() - first);
    for (size_t i = 0; i < count; ++i) {
      const auto [data, size] = keys.views[first + i];
      lookups[i] = {data, size, &destinations[i].emplace(reading)};
    }
    reading.End(slabcache_get_many_into(handle.engine(), lookups.data(), count,
                                        Destination::Allocate));
    for (size_t i = 0; i < count; ++i) {
      if (!Succeeded(lookups[i].status)) continue;
      const nb::handle key = keys.objects[first + i];
      const slabcache_item& item = lookups[i].item;
      found[key] = destinations[i]->Decode(key, item.size, item.flags);
      total_size += item.size;
    }
  }
  KeepHeapFor(total_size);
  return found;
}

// ---- Writing ----

template <uint32_t kCondition>
bool StoreIf(const Handle& handle, nb::handle key, nb::handle value,
             nb::handle ttl, nb::handle tags) {
  const Encoded encoded = handle.codec().Encode(value);
  return Succeeded(
      handle.Store(key, encoded, handle.TtlMs(ttl), tags, kCondition));
}

void SetMany(const Handle& handle, const nb::list& pairs, nb::handle ttl) {
  constexpr size_t kBatch = 32;
  const int64_t ttl_ms = handle.TtlMs(ttl);
  std::array<std::optional<Key>, kBatch> names;
  std::array<Encoded, kBatch> values;
  std::array<slabcache_assignment, kBatch> assignments;
  size_t count = 0;
  size_t bytes = 0;
  auto flush = [&] {
    Check(handle.RunCopying(std::exchange(bytes, 0), [&](slabcache_t* cache) {
      return slabcache_set_many(cache, assignments.data(),
                                std::exchange(count, 0));
    }));
  };
  for (const nb::handle each : pairs) {
    // The caller's tuples keep these alive.
    const auto pair = nb::cast<nb::tuple>(each);
    if (pair.size() != 2) throw nb::value_error("expected a key and a value");
    const Key& name = names[count].emplace(pair[0]);
    const Encoded& value = values[count] = handle.codec().Encode(pair[1]);
    if (!value.parts.empty()) {  // An assignment has one part.
      flush();
      Check(handle.Set(pair[0], value, ttl_ms));
      continue;
    }
    assignments[count++] = {name.data(),       name.size(), value.data.data(),
                            value.data.size(), ttl_ms,      value.flags};
    bytes += value.data.size();
    if (count == kBatch) flush();
  }
  flush();
}

void SetRaw(const Handle& handle, nb::handle key, const nb::bytes& data,
            nb::handle ttl, uint32_t flags) {
  Check(handle.Set(key, {ViewOfBytes(data), flags}, handle.TtlMs(ttl)));
}

nb::object Cas(const Handle& handle, nb::handle key, nb::handle value,
               uint64_t cas, nb::handle ttl, bool keep_ttl, nb::handle tags) {
  if (keep_ttl && !ttl.is_none()) {
    Raise("InvalidArgumentError", "give ttl or keep_ttl, not both");
  }
  const int64_t ttl_ms = keep_ttl ? SLABCACHE_KEEP_TTL : handle.TtlMs(ttl);
  const slabcache_status status =
      Check(handle.Store(key, handle.codec().Encode(value), ttl_ms, tags,
                         SLABCACHE_IF_SAME_CAS, cas));
  if (status == SLABCACHE_NOT_FOUND) return nb::none();
  return nb::bool_(status == SLABCACHE_OK);
}

template <auto kJoin>
bool Join(const Handle& handle, nb::handle key, nb::handle more) {
  const Key name(key);
  const Text data(more);
  slabcache_item item;
  if (!handle.Peek(key, item)) return false;
  // The result keeps its type, so it has to stay readable as one.
  if (item.flags == kSerializedFlags || item.flags == kIntegerFlags ||
      HasBuffers(item.flags)) {
    throw nb::type_error("only a bytes or str value can be extended");
  }
  if (item.flags == kTextFlags && !PyUnicode_Check(more.ptr())) {
    throw nb::type_error("a str value can only be extended with str");
  }
  return Succeeded(
      handle.RunCopying(item.size + data.size(), [&](slabcache_t* cache) {
        return kJoin(cache, name.data(), name.size(), data.data(), data.size());
      }));
}

template <auto kStep, auto kStepFrom>
nb::object Count(const Handle& handle, nb::handle key, const nb::int_& delta,
                 const std::optional<nb::int_>& initial, nb::handle ttl) {
  if (!initial && !ttl.is_none()) {
    Raise("InvalidArgumentError",
          "ttl is for a counter that starts, so give initial too");
  }
  const uint64_t step = ToUnsigned(delta, "delta");
  const int64_t ttl_ms = handle.TtlMs(ttl);
  const Key name(key);
  uint64_t result = 0;
  const slabcache_status status =
      initial ? kStepFrom(handle.engine(), name.data(), name.size(), step,
                          ToUnsigned(*initial, "initial"), kIntegerFlags,
                          ttl_ms, &result)
              : kStep(handle.engine(), name.data(), name.size(), step, &result);
  if (!Succeeded(status)) return nb::none();
  return nb::int_(result);
}

bool Touch(const Handle& handle, nb::handle key, nb::handle ttl) {
  const Key name(key);
  const int64_t ttl_ms = handle.TtlMs(ttl);
  return Succeeded(
      slabcache_touch(handle.engine(), name.data(), name.size(), ttl_ms));
}

// ---- Deleting ----

bool Delete(const Handle& handle, nb::handle key, nb::handle cas) {
  if (cas.is_none()) return handle.Delete(key);
  uint64_t token = 0;
  if (!nb::try_cast(cas, token)) {
    throw nb::type_error("cas must be a token from gets()");
  }
  const Key name(key);
  return Succeeded(
      slabcache_delete_cas(handle.engine(), name.data(), name.size(), token));
}

void Invalidate(const Handle& handle, const nb::args& tags) {
  const Keys names(tags, "tag");
  for (const auto [data, size] : names.views) {
    Check(slabcache_invalidate(handle.engine(), data, size));
  }
}

uint64_t DeletePrefix(const Handle& handle, nb::handle prefix) {
  const Text start(prefix);
  uint64_t deleted = 0;
  Check(handle.RunLong([&](slabcache_t* cache) {
    return slabcache_delete_prefix(cache, start.data(), start.size(), &deleted);
  }));
  return deleted;
}

void FlushAll(const Handle& handle, nb::handle delay) {
  const int64_t delay_ms = ToMilliseconds(delay);
  Check(handle.RunLong([&](slabcache_t* cache) {
    return slabcache_flush_all(cache, delay_ms);
  }));
}

// ---- Loading ----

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

// ---- Listing ----

// One thread at a time uses a listing: each belongs to one generator.
struct Listing {
  std::unique_ptr<slabcache_keys_t, decltype(&slabcache_keys_close)> keys;
};

Listing OpenListing(const Handle& handle, nb::handle prefix) {
  const Text start(prefix);
  slabcache_keys_t* keys = nullptr;
  Check(
      slabcache_keys_open(handle.engine(), start.data(), start.size(), &keys));
  return {{keys, slabcache_keys_close}};
}

// Passes up to `limit` more keys to visit(), which runs without the GIL.
template <typename Visit>
void Advance(const Handle& handle, Listing& listing, size_t limit,
             Visit visit) {
  Check(handle.RunLong([&](slabcache_t*) {
    slabcache_entry entry;
    for (size_t i = 0; i < limit; ++i) {
      const slabcache_status status =
          slabcache_keys_next(listing.keys.get(), &entry);
      if (status != SLABCACHE_OK) return status;
      visit(std::string_view(entry.key, entry.key_size));
    }
    return SLABCACHE_OK;
  }));
}

nb::list NextKeys(const Handle& handle, Listing& listing, size_t limit) {
  std::vector<std::string> names;
  Advance(handle, listing, limit,
          [&](std::string_view name) { names.emplace_back(name); });
  nb::list keys;
  for (const std::string& name : names) keys.append(MakeKey(name));
  return keys;
}

size_t SkipKeys(const Handle& handle, Listing& listing, size_t limit) {
  size_t count = 0;
  Advance(handle, listing, limit, [&](std::string_view) { ++count; });
  return count;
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

  module.def("load_pause", LoadPause);
  module.def("to_milliseconds", ToMilliseconds, "duration"_a.none());
  module.def(
      "key_bytes", [](nb::handle key) { return MakeBytes(Key(key).view()); },
      "key"_a.none());

  const nb::class_<Listing> listing(module, "Listing");

  const auto key = "key"_a.none();
  const auto value = "value"_a.none();
  const auto ttl = "ttl"_a = nb::none();
  const auto tags = "tags"_a = nb::tuple();
  const auto initial = "initial"_a = nb::none();
  const auto fallback = "default"_a = nb::none();
  nb::class_<Handle>(module, "Handle", nb::type_slots(kHandleSlots))
      .def("__init__", Initialize, "clock"_a.none(), "dumps"_a.none(),
           "loads"_a.none(), "buffers"_a.none(), "default_ttl"_a.none())
      .def("_connect", Connect, "path"_a.none(), "options"_a)
      .def("close", &Handle::Close,
           "Close the cache. Later calls, in any thread, raise ClosedError.")
      .def_prop_ro("closed", &Handle::closed)
      .def("gets", Gets, key, fallback,
           "Return (value, CAS token), or (default, None) for a miss.")
      .def("get_and_touch", GetAndTouch, key, ttl, fallback,
           "Return the value and replace its TTL, as one step.")
      .def("get_range", GetRange, key, "offset"_a, "size"_a,
           "Return up to `size` of the stored bytes from `offset` on, or None.")
      .def("get_many", GetMany, "keys"_a,
           "Return a dict of the keys that are present.")
      .def("set_raw", SetRaw, key, "data"_a, ttl, nb::kw_only(), "flags"_a = 0,
           "Store bytes with client flags of your own.")
      .def("add", StoreIf<SLABCACHE_IF_ABSENT>, key, value, ttl, nb::kw_only(),
           tags, "Store only if the key is absent. Return whether it was.")
      .def("replace", StoreIf<SLABCACHE_IF_PRESENT>, key, value, ttl,
           nb::kw_only(), tags,
           "Store only if the key is present. Return whether it was.")
      .def("cas", Cas, key, value, "cas"_a, ttl, nb::kw_only(),
           "keep_ttl"_a = false, tags,
           "Store only if the item still has this token from gets().\n\n"
           "Return True if stored, False if it changed, None if it is absent.")
      .def("append", Join<slabcache_append>, key, value,
           "Add to the end of a bytes or str value. False if it is absent.")
      .def("prepend", Join<slabcache_prepend>, key, value,
           "Add to the start of a bytes or str value. False if it is absent.")
      .def("incr", Count<slabcache_incr, slabcache_incr_from>, key,
           "delta"_a = 1, nb::kw_only(), initial, ttl,
           "Raise a counter, wrapping at 2**64. Return it, or None if "
           "absent.\n\n"
           "With `initial`, an absent counter starts from that, with the TTL.")
      .def("decr", Count<slabcache_decr, slabcache_decr_from>, key,
           "delta"_a = 1, nb::kw_only(), initial, ttl,
           "Lower a counter, stopping at 0. The rest is as for incr().")
      .def("invalidate", Invalidate,
           "Hide every item that has any of the tags.")
      .def("touch", Touch, key, ttl, "Replace the TTL. False if it is absent.")
      .def("delete", Delete, key, nb::kw_only(), "cas"_a = nb::none(),
           "Delete the key, if given `cas` only while it has that token.\n\n"
           "Return whether it was deleted.")
      .def("delete_prefix", DeletePrefix, "prefix"_a,
           "Delete the keys that start with the prefix. Return how many.")
      .def("flush_all", FlushAll, "delay"_a = 0,
           "After the delay, drop all that was stored up to then.")
      .def("prometheus", Prometheus,
           "Return the cache's metrics in Prometheus's text format.")
      .def("reset_stats", RunLong<slabcache_stats_reset>,
           "Zero the event counters.")
      .def("check", RunLong<slabcache_check>,
           "Verify the cache's structure, or raise BadFileError.")
      .def("_origin", Origin)
      .def("_changes", Changes)
      .def("_resize", Resize)
      .def("_get_item", GetItem, key, "raw"_a)
      .def("_set_many", SetMany, "pairs"_a, ttl)
      .def("_load_begin", LoadBegin)
      .def("_load_finish", LoadFinish, key, value, "ttl"_a.none(), "lease"_a)
      .def("_load_abandon", LoadAbandon)
      .def("_open_listing", OpenListing)
      .def("_next_keys", NextKeys)
      .def("_skip_keys", SkipKeys)
      .def("_stats", Stats)
      .def("_snapshot", Snapshot);
}

}  // namespace slabcache::python
