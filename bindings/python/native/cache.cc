// Binds the engine's operations. slabcache.Cache builds the rest from these.
#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "bindings.h"
#include "handle.h"

namespace slabcache::python {
namespace {

using nb::literals::operator""_a;
using Allocation = std::unique_ptr<void, decltype(&slabcache_free)>;

void Open(Handle* self, nb::handle path, nb::handle options,
          const ManualClock* clock, nb::object dumps, nb::object loads,
          nb::handle default_ttl) {
  new (self)
      Handle(path.is_none() ? nullptr : ToCString(path), ToCString(options),
             clock, {std::move(dumps), std::move(loads)},
             default_ttl.is_none() ? 0 : ToMilliseconds(default_ttl));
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
  const std::string_view name = ViewOf(key);
  const int64_t ttl_ms = handle.TtlMs(ttl);
  slabcache_item item;
  nb::object value =
      handle.Read(item, [&](slabcache_t* cache, void* buffer, size_t capacity) {
        return slabcache_get_and_touch(cache, name.data(), name.size(), ttl_ms,
                                       buffer, capacity, &item);
      });
  return value.is_valid() ? std::move(value) : nb::borrow(fallback);
}

nb::dict GetMany(const Handle& handle, nb::handle iterable) {
  constexpr size_t kBatch = 32;
  constexpr size_t kBufferSize = 512;  // A larger value is read on its own.
  if (PyUnicode_Check(iterable.ptr()) || PyBytes_Check(iterable.ptr())) {
    throw nb::type_error("expected an iterable of keys, not one key");
  }
  const auto keys =
      nb::borrow<nb::tuple>(Own(CallOrPark(PySequence_Tuple, iterable.ptr())));
  nb::dict found;
  std::array<slabcache_lookup, kBatch> lookups;
  char buffers[kBatch][kBufferSize];
  for (size_t first = 0; first < keys.size(); first += kBatch) {
    const size_t count = std::min(kBatch, keys.size() - first);
    for (size_t i = 0; i < count; ++i) {
      const std::string_view name = ViewOf(keys[first + i]);
      lookups[i] = {name.data(), name.size(), buffers[i], kBufferSize};
    }
    Check(slabcache_get_many(handle.engine(), lookups.data(), count));
    for (size_t i = 0; i < count; ++i) {
      if (lookups[i].status == SLABCACHE_NOT_FOUND) continue;
      const nb::handle key = keys[first + i];
      slabcache_item& item = lookups[i].item;
      const nb::object value =
          lookups[i].status == SLABCACHE_OK
              ? handle.codec().Decode({buffers[i], item.size}, item.flags)
              : handle.Get(key, item);
      if (value.is_valid()) found[key] = value;
    }
  }
  return found;
}

// ---- Writing ----

template <auto kStore>
bool StoreIf(const Handle& handle, nb::handle key, nb::handle value,
             nb::handle ttl) {
  return Succeeded(handle.Store<kStore>(key, handle.codec().Encode(value),
                                        handle.TtlMs(ttl)));
}

void SetRaw(const Handle& handle, nb::handle key, const nb::bytes& data,
            nb::handle ttl, uint32_t flags) {
  Check(handle.Store<slabcache_set>(key, {ViewOfBytes(data), flags},
                                    handle.TtlMs(ttl)));
}

nb::object Cas(const Handle& handle, nb::handle key, nb::handle value,
               uint64_t cas, nb::handle ttl, bool keep_ttl) {
  if (keep_ttl && !ttl.is_none()) {
    Raise("InvalidArgumentError", "give ttl or keep_ttl, not both");
  }
  const int64_t ttl_ms = keep_ttl ? SLABCACHE_KEEP_TTL : handle.TtlMs(ttl);
  const slabcache_status status = Check(handle.Store<slabcache_cas>(
      key, handle.codec().Encode(value), ttl_ms, cas));
  if (status == SLABCACHE_NOT_FOUND) return nb::none();
  return nb::bool_(status == SLABCACHE_OK);
}

template <auto kJoin>
bool Join(const Handle& handle, nb::handle key, nb::handle more) {
  const std::string_view name = ViewOf(key);
  const std::string_view data = ViewOf(more);
  slabcache_item item;
  if (!handle.Peek(key, item)) return false;
  // The result keeps its type, so it has to stay readable as one.
  if (item.flags == kSerializedFlags || item.flags == kIntegerFlags) {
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

template <auto kStep>
nb::object Count(const Handle& handle, nb::handle key, const nb::int_& delta) {
  uint64_t step = 0;
  if (!nb::try_cast(delta, step)) {
    Raise("InvalidArgumentError",
          "counters are unsigned: delta must be from 0 to 2**64 - 1");
  }
  const std::string_view name = ViewOf(key);
  uint64_t result = 0;
  if (!Succeeded(
          kStep(handle.engine(), name.data(), name.size(), step, &result))) {
    return nb::none();
  }
  return nb::int_(result);
}

bool Touch(const Handle& handle, nb::handle key, nb::handle ttl) {
  const std::string_view name = ViewOf(key);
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
  const std::string_view name = ViewOf(key);
  return Succeeded(
      slabcache_delete_cas(handle.engine(), name.data(), name.size(), token));
}

uint64_t DeletePrefix(const Handle& handle, nb::handle prefix) {
  const std::string_view start = ViewOf(prefix);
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

// Never waits. Returns (value, None) for a hit, (absent, lease) if the caller
// should load, and (absent, None) while another caller does.
nb::tuple LoadBegin(const Handle& handle, nb::handle key, nb::handle lease_time,
                    nb::handle absent) {
  const std::string_view name = ViewOf(key);
  const int64_t lease_ms = ToMilliseconds(lease_time);
  void* value = nullptr;
  slabcache_item item;
  uint64_t lease = 0;
  const slabcache_status status =
      Check(slabcache_load_begin(handle.engine(), name.data(), name.size(),
                                 lease_ms, 0, &value, &item, &lease));
  const Allocation owner(value, slabcache_free);
  if (status == SLABCACHE_LEASED) return nb::make_tuple(absent, lease);
  if (status == SLABCACHE_BUSY) return nb::make_tuple(absent, nb::none());
  return nb::make_tuple(
      handle.codec().Decode({static_cast<char*>(value), item.size}, item.flags),
      nb::none());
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
  return Succeeded(handle.Store<slabcache_load_finish>(
      key, handle.codec().Encode(value), handle.TtlMs(ttl), lease));
}

void LoadAbandon(const Handle& handle, nb::handle key, uint64_t lease) {
  const std::string_view name = ViewOf(key);
  Check(
      slabcache_load_abandon(handle.engine(), name.data(), name.size(), lease));
}

// ---- Listing ----

// One thread at a time uses a listing: each belongs to one generator.
struct Listing {
  std::unique_ptr<slabcache_keys_t, decltype(&slabcache_keys_close)> keys;
};

Listing OpenListing(const Handle& handle, nb::handle prefix) {
  const std::string_view start = ViewOf(prefix);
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
  const char* name = ToCString(group);
  char* text = nullptr;
  Check(handle.RunLong(
      [&](slabcache_t* cache) { return slabcache_stats(cache, name, &text); }));
  const Allocation owner(text, slabcache_free);
  return nb::str(text);
}

void Snapshot(const Handle& handle, nb::handle path) {
  const char* name = ToCString(path);
  Check(handle.RunLong(
      [&](slabcache_t* cache) { return slabcache_snapshot(cache, name); }));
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

  const nb::class_<Listing> listing(module, "Listing");

  const auto key = "key"_a.none();
  const auto value = "value"_a.none();
  const auto ttl = "ttl"_a = nb::none();
  const auto fallback = "default"_a = nb::none();
  nb::class_<Handle>(module, "Handle", nb::type_slots(kHandleSlots))
      .def("__init__", Open, "path"_a.none(), "options"_a, "clock"_a.none(),
           "dumps"_a.none(), "loads"_a.none(), "default_ttl"_a.none())
      .def("close", &Handle::Close,
           "Close the cache. Later calls, in any thread, raise ClosedError.")
      .def_prop_ro("closed", &Handle::closed)
      .def("gets", Gets, key, fallback,
           "Return (value, CAS token), or (default, None) for a miss.")
      .def("get_and_touch", GetAndTouch, key, ttl, fallback,
           "Return the value and replace its TTL, as one step.")
      .def("get_many", GetMany, "keys"_a,
           "Return a dict of the keys that are present.")
      .def("set_raw", SetRaw, key, "data"_a, ttl, nb::kw_only(), "flags"_a = 0,
           "Store bytes with client flags of your own.")
      .def("add", StoreIf<slabcache_add>, key, value, ttl,
           "Store only if the key is absent. Return whether it was.")
      .def("replace", StoreIf<slabcache_replace>, key, value, ttl,
           "Store only if the key is present. Return whether it was.")
      .def("cas", Cas, key, value, "cas"_a, ttl, nb::kw_only(),
           "keep_ttl"_a = false,
           "Store only if the item still has this token from gets().\n\n"
           "Return True if stored, False if it changed, None if it is absent.")
      .def("append", Join<slabcache_append>, key, value,
           "Add to the end of a bytes or str value. False if it is absent.")
      .def("prepend", Join<slabcache_prepend>, key, value,
           "Add to the start of a bytes or str value. False if it is absent.")
      .def("incr", Count<slabcache_incr>, key, "delta"_a = 1,
           "Raise a counter, wrapping at 2**64. Return it, or None if absent.")
      .def("decr", Count<slabcache_decr>, key, "delta"_a = 1,
           "Lower a counter, stopping at 0. Return it, or None if absent.")
      .def("touch", Touch, key, ttl, "Replace the TTL. False if it is absent.")
      .def("delete", Delete, key, nb::kw_only(), "cas"_a = nb::none(),
           "Delete the key, if given `cas` only while it has that token.\n\n"
           "Return whether it was deleted.")
      .def("delete_prefix", DeletePrefix, "prefix"_a,
           "Delete the keys that start with the prefix. Return how many.")
      .def("flush_all", FlushAll, "delay"_a = 0,
           "After the delay, drop all that was stored up to then.")
      .def("reset_stats", RunLong<slabcache_stats_reset>,
           "Zero the event counters.")
      .def("check", RunLong<slabcache_check>,
           "Verify the cache's structure, or raise BadFileError.")
      .def("_origin", Origin)
      .def("_changes", Changes)
      .def("_resize", Resize)
      .def("_get_item", GetItem, key, "raw"_a)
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
