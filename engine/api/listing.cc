// The C functions that list keys.
#include "engine/operations/listing.h"

#include <string_view>

#include "engine/api/call.h"
#include "slabcache/slabcache.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

struct slabcache_keys_t {
  slabcache_t* cache;
  Listing listing;
};

slabcache_status slabcache_keys_open(slabcache_t* cache, const void* prefix,
                                     size_t prefix_size,
                                     slabcache_keys_t** keys) {
  return CallOnHandle(
      cache,
      [&](const Handle&) {
        *keys = new slabcache_keys_t{
            cache, {View(prefix, prefix_size), Listing::Contents::kKeys}};
        return SLABCACHE_OK;
      },
      Bytes("the prefix", prefix, prefix_size),
      Output("the place for the listing", keys));
}

[[gnu::flatten]] slabcache_status slabcache_keys_next(slabcache_keys_t* keys,
                                                      slabcache_entry* entry) {
  return Checked(
      [&] {
        const Listed* listed = nullptr;
        const slabcache_status status = RunOnLatestView(
            keys->cache,
            [&](Core& core) { return keys->listing.Next(core, listed); });
        if (status != SLABCACHE_OK) return status;
        const std::string_view key = listed->draft.key;
        *entry = {key.data(), key.size(), listed->item, listed->id};
        return status;
      },
      Required{"the listing", keys != nullptr},
      Required{"the place for the entry", entry != nullptr});
}

void slabcache_keys_close(slabcache_keys_t* keys) {
  Checked([keys] {
    delete keys;
    return SLABCACHE_OK;
  });
}
