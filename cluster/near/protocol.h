// Where memcached's text protocol, or libmemcached's use of it, differs from
// what slabcache's callers are promised.
#ifndef SLABCACHE_CLUSTER_NEAR_PROTOCOL_H_
#define SLABCACHE_CLUSTER_NEAR_PROTOCOL_H_

#include <libmemcached/memcached.h>

#include <chrono>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "slabcache/cache.h"
#include "slabcache/status.h"

namespace slabcache::internal {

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

// Runs `gets`. On MEMCACHED_SUCCESS, `item` has the value, flags and token.
memcached_return_t Gets(memcached_st* client, std::string_view key, Item& item);

}  // namespace slabcache::internal

#endif  // SLABCACHE_CLUSTER_NEAR_PROTOCOL_H_
