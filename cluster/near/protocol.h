// Where memcached's text protocol, or libmemcached's use of it, differs from
// what slabcache's callers are promised.
#ifndef SLABCACHE_CLUSTER_NEAR_PROTOCOL_H_
#define SLABCACHE_CLUSTER_NEAR_PROTOCOL_H_

#include <libmemcached/memcached.h>

#include <chrono>
#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "slabcache/cache.h"
#include "slabcache/status.h"

#if LIBMEMCACHED_VERSION_HEX < 0x001001002
#error "slabcache's near cache needs libmemcached 1.1.2 or later"
#endif

namespace slabcache::internal {

// Before 1.1.1 libmemcached took a timeout for a miss, and before 1.1.2 it
// could not send a negative TTL. Those releases have the same soname, so the
// one that is loaded may be older than the one that was compiled against.
Status CheckClientVersion();

// These refuse what would end a command early, and so have the server run the
// rest of the key or value as commands.
Status CheckKey(std::string_view key);
Status CheckValue(std::string_view value);

// The most by which an item outlasts its TTL on a server: a second each for
// rounding up, for Expiration()'s margin, and for a tick that comes late.
inline constexpr std::chrono::seconds kServerLateness{3};

// The `exptime` under which an item never expires before its TTL.
time_t Expiration(Duration ttl);

// A CAS token that libmemcached can send, and that matches just what `cas`
// does.
uint64_t Token(uint64_t cas);

// Runs one `gets`, and sets `found` to the value, flags and token of each key
// that the server has. MEMCACHED_SUCCESS means that the whole reply arrived.
using ItemsByKey = std::map<std::string, Item, std::less<>>;
memcached_return_t Gets(memcached_st* client,
                        std::span<const std::string_view> keys,
                        ItemsByKey& found);

}  // namespace slabcache::internal

#endif  // SLABCACHE_CLUSTER_NEAR_PROTOCOL_H_
