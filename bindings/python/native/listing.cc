// Binds the listing of a cache's keys, for slabcache/_views.py.
#include <memory>
#include <string>
#include <vector>

#include "bindings.h"
#include "handle.h"

namespace slabcache::python {
namespace {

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

}  // namespace

void BindListing(nb::module_& module, nb::class_<Handle>& handle) {
  const nb::class_<Listing> listing(module, "Listing");
  handle.def("_open_listing", OpenListing)
      .def("_next_keys", NextKeys)
      .def("_skip_keys", SkipKeys);
}

}  // namespace slabcache::python
