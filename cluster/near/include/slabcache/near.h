/* A local cache in front of a fleet of memcached servers. This is the C99
 * interface. near_cache.h states the guarantees, and each call takes the same
 * arguments as its namesake in slabcache.h. */
#ifndef SLABCACHE_NEAR_H_
#define SLABCACHE_NEAR_H_

#include <stddef.h>
#include <stdint.h>

#include "slabcache/router.h"
#include "slabcache/slabcache.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct slabcache_near_t slabcache_near_t;

/* Names the cause of this thread's last status, from a call below, that was not
 * SLABCACHE_OK. It takes the place of slabcache_message(). */
const char* slabcache_near_message(void);

typedef struct {
  const char* path;        /* The local cache, as slabcache_open() takes it. */
  const char* options;     /* Likewise. */
  int64_t staleness_ms;    /* The greatest age of a local copy. */
  int64_t timeout_ms;      /* How long a server may stay silent. */
  int64_t retry_delay_ms;  /* How long a failed server is left alone. */
  slabcache_scheme scheme; /* As slabcache_router_open() takes it. */
  uint32_t virtual_nodes;  /* Likewise. */
} slabcache_near_config;

/* The given bound, and defaults for the rest: private memory, and ketama. */
slabcache_near_config slabcache_near_defaults(int64_t staleness_ms);

/* Each of the servers is "HOST[:PORT[:WEIGHT]]". None is contacted yet. */
slabcache_status slabcache_near_open(const char* const* servers, size_t count,
                                     const slabcache_near_config* config,
                                     slabcache_near_t** cache);

/* NULL is allowed. */
void slabcache_near_close(slabcache_near_t* cache);

/* The local cache, for its statistics. It lasts until the near cache closes. */
slabcache_t* slabcache_near_local(slabcache_near_t* cache);

/* item->cas is the server's token, and item->ttl_ms is always 0. */
slabcache_status slabcache_near_get(slabcache_near_t* cache, const void* key,
                                    size_t key_size, void* buffer,
                                    size_t capacity, slabcache_item* item);

/* Sends one request to each server that has a key with no copy. A key that the
 * protocol cannot carry fails the whole call. */
slabcache_status slabcache_near_get_many(slabcache_near_t* cache,
                                         slabcache_lookup* lookups,
                                         size_t count);

slabcache_status slabcache_near_set(slabcache_near_t* cache, const void* key,
                                    size_t key_size, const void* value,
                                    size_t size, uint32_t flags,
                                    int64_t ttl_ms);
slabcache_status slabcache_near_add(slabcache_near_t* cache, const void* key,
                                    size_t key_size, const void* value,
                                    size_t size, uint32_t flags,
                                    int64_t ttl_ms);
slabcache_status slabcache_near_replace(slabcache_near_t* cache,
                                        const void* key, size_t key_size,
                                        const void* value, size_t size,
                                        uint32_t flags, int64_t ttl_ms);
slabcache_status slabcache_near_cas(slabcache_near_t* cache, const void* key,
                                    size_t key_size, const void* value,
                                    size_t size, uint32_t flags, int64_t ttl_ms,
                                    uint64_t cas);
slabcache_status slabcache_near_append(slabcache_near_t* cache, const void* key,
                                       size_t key_size, const void* value,
                                       size_t size);
slabcache_status slabcache_near_prepend(slabcache_near_t* cache,
                                        const void* key, size_t key_size,
                                        const void* value, size_t size);
slabcache_status slabcache_near_incr(slabcache_near_t* cache, const void* key,
                                     size_t key_size, uint64_t delta,
                                     uint64_t* result);
slabcache_status slabcache_near_decr(slabcache_near_t* cache, const void* key,
                                     size_t key_size, uint64_t delta,
                                     uint64_t* result);
slabcache_status slabcache_near_touch(slabcache_near_t* cache, const void* key,
                                      size_t key_size, int64_t ttl_ms);
slabcache_status slabcache_near_delete(slabcache_near_t* cache, const void* key,
                                       size_t key_size);

#ifdef __cplusplus
}
#endif

#endif /* SLABCACHE_NEAR_H_ */
