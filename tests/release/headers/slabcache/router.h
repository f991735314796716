/* Picks a node for each key, as a memcached client does. This is the C99
 * interface; the rules at the top of slabcache.h hold here too.
 *
 * A router only computes: it resolves no name and opens no socket. It never
 * changes, so any number of threads may share it; for another list of nodes,
 * open another router. A key is any bytes, of any length. */
#ifndef SLABCACHE_ROUTER_H_
#define SLABCACHE_ROUTER_H_

#include <stddef.h>
#include <stdint.h>

#include "slabcache/slabcache.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SLABCACHE_DEFAULT_VIRTUAL_NODES 160

/* The numbers never change, and neither does where a scheme sends a key. */
typedef enum {
  /* Consistent hashing. Adding or removing a node moves only that node's keys,
   * and the order of the list never matters. */
  SLABCACHE_RING = 0,
  /* The server that libmemcached's weighted ketama picks. */
  SLABCACHE_KETAMA = 1,
  /* The hash modulo the sum of the weights. Any change moves most keys. */
  SLABCACHE_MODULO = 2
} slabcache_scheme;

typedef struct slabcache_router_t slabcache_router_t;

/* The strings last as long as the router. */
typedef struct {
  const char* name; /* "HOST:PORT" */
  const char* host; /* An IPv6 address has no brackets here. */
  uint32_t weight;
  uint16_t port;
} slabcache_node;

/* Each of the nodes is "HOST[:PORT[:WEIGHT]]", with an IPv6 address in
 * brackets. The port defaults to 11211 and the weight, a positive whole number,
 * to 1. A node is known from then on by its index in this list.
 *
 * virtual_nodes is the ring's number of points for each unit of weight, or 0
 * for the default. The other schemes take only 0.
 *
 * An empty list, a duplicate or a malformed node is SLABCACHE_INVALID_ARGUMENT.
 */
slabcache_status slabcache_router_open(const char* const* nodes, size_t count,
                                       slabcache_scheme scheme,
                                       uint32_t virtual_nodes,
                                       slabcache_router_t** router);

/* NULL is allowed. */
void slabcache_router_close(slabcache_router_t* router);

/* Describes a node. SLABCACHE_NOT_FOUND past the end of the list. */
slabcache_status slabcache_router_node(const slabcache_router_t* router,
                                       size_t index, slabcache_node* node);

/* The exact fraction of all hashes that a node owns, which its fraction of many
 * keys approaches. SLABCACHE_NOT_FOUND past the end of the list. */
slabcache_status slabcache_router_share(const slabcache_router_t* router,
                                        size_t index, double* share);

/* Sets *index to the key's node. */
slabcache_status slabcache_route(const slabcache_router_t* router,
                                 const void* key, size_t key_size,
                                 size_t* index);

/* Writes up to `capacity` distinct nodes in the order to try them, the key's
 * own first, and sets *count to how many. On the ring, each is where the key
 * goes once those before it are removed. ketama leaves out a node whose weight
 * is too small to earn it any key. */
slabcache_status slabcache_route_failover(const slabcache_router_t* router,
                                          const void* key, size_t key_size,
                                          size_t* indexes, size_t capacity,
                                          size_t* count);

#ifdef __cplusplus
}
#endif

#endif /* SLABCACHE_ROUTER_H_ */
