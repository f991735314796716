// Binds the operations that read, write and delete items.
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "bindings.h"
#include "handle.h"
#include "heap.h"
#include "reading.h"

namespace slabcache::python {
namespace {

using nb::literals::operator""_a;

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

}  // namespace

void BindItems(nb::class_<Handle>& handle) {
  const auto key = "key"_a.none();
  const auto value = "value"_a.none();
  const auto ttl = "ttl"_a = nb::none();
  const auto tags = "tags"_a = nb::tuple();
  const auto initial = "initial"_a = nb::none();
  const auto fallback = "default"_a = nb::none();
  handle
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
      .def("_get_item", GetItem, key, "raw"_a)
      .def("_set_many", SetMany, "pairs"_a, ttl);
}

}  // namespace slabcache::python
