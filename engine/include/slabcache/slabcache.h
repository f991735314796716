/* slabcache: memcached's engine as a library. This is the C99 interface.
 *
 * Rules that hold for every call:
 *  - Any number of threads may use one handle at once.
 *  - Keys and tags are 1 to 8,192 bytes of any value.
 *  - A pointer may be NULL where its size is 0, and wherever a comment says so.
 *  - A TTL is in milliseconds: 0 is never, negative is already expired, and a
 *    huge one saturates.
 *  - The library keeps no pointer that it is given, except a clock's. What it
 *    allocates for the caller goes back through slabcache_free().
 *  - Bad input returns a status and changes nothing, except as slabcache_set()
 *    describes. No exception or abort leaves a call.
 *  - A struct whose first field is `size` gains fields at its end in later
 *    releases. Set that field to the struct's sizeof, and zero the rest.
 *  - Loaders and allocators run with no lock held, and may call the library. A
 *    clock must not call it.
 *  - A call from a signal handler that interrupted another call does nothing,
 *    and returns SLABCACHE_REENTERED.
 *  - pthread_cancel() takes effect only in a loader, or while a call waits for
 *    another caller's lease or for an event. */
#ifndef SLABCACHE_SLABCACHE_H_
#define SLABCACHE_SLABCACHE_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SLABCACHE_MAX_KEY_SIZE 8192
/* The longest key of memcached's protocol. Keys up to this are the quickest. */
#define SLABCACHE_MAX_MEMCACHED_KEY_SIZE 250
/* On one item. */
#define SLABCACHE_MAX_TAGS 16

/* As the TTL of slabcache_cas(): keep the item's deadline, stale period and
 * tags. */
#define SLABCACHE_KEEP_TTL INT64_MIN

/* The numbers never change. Below SLABCACHE_INVALID_ARGUMENT are the ordinary
 * outcomes of a sound call; from there on are errors. */
typedef enum {
  SLABCACHE_OK = 0,
  SLABCACHE_NOT_FOUND = 1,        /* The key is absent, expired or flushed. */
  SLABCACHE_NOT_STORED = 2,       /* The condition of a write did not hold. */
  SLABCACHE_EXISTS = 3,           /* The item changed since its CAS token. */
  SLABCACHE_BUFFER_TOO_SMALL = 4, /* item->size says how much is needed. */
  SLABCACHE_LEASED = 5,           /* The caller should load the value. */
  SLABCACHE_BUSY = 6,             /* Another caller is loading the value. */
  SLABCACHE_INVALID_ARGUMENT = 7, /* A bad key, pointer or option. */
  SLABCACHE_TOO_LARGE = 8,        /* The value exceeds -I. */
  SLABCACHE_NO_MEMORY = 9,        /* A -M cache is full, or the heap is. */
  SLABCACHE_NOT_A_NUMBER = 10,    /* incr or decr met other text. */
  SLABCACHE_IO_ERROR = 11,        /* The operating system refused. */
  SLABCACHE_BAD_FILE = 12,        /* Foreign, truncated, damaged or too new. */
  SLABCACHE_UNSAFE_FILE = 13,     /* Another user owns it or can write to it. */
  SLABCACHE_CONFLICT = 14,        /* It cannot be shared as was asked. */
  SLABCACHE_LOAD_FAILED = 15,     /* For a loader to return. */
  SLABCACHE_REENTERED = 16,       /* A signal handler interrupted a call. */
  SLABCACHE_CLOSED = 17           /* The handle has been closed. */
} slabcache_status;

typedef struct slabcache_t slabcache_t;

typedef struct {
  const void* data;
  size_t size;
} slabcache_bytes;

/* ttl_ms is the time left, or 0 for an item that never expires. It is -1 for a
 * stale value, which only a load returns. */
typedef struct {
  uint64_t size, cas;
  int64_t ttl_ms;
  uint32_t flags;
} slabcache_item;

/* The library's version, such as "0.2.0". */
const char* slabcache_version(void);

/* Names the cause of a status that this thread has just received. The text is
 * the library's, and lasts until the thread's next failing call. */
const char* slabcache_message(slabcache_status status);

/* Releases memory that the library handed out. NULL is allowed. */
void slabcache_free(void* memory);

/* ---- Opening ---- */

/* path NULL: private memory. Otherwise the cache lives in that file, which is
 * created if need be and which other processes may open too.
 * options: "-m 512 -f 1.25 -M", or NULL. One left out is the file's, or the
 * default. If a file has other settings, an opener that is alone applies its
 * own, and any other only raises the limit; see slabcache_get_changes(). */
slabcache_status slabcache_open(const char* path, const char* options,
                                slabcache_t** cache);

/* Returns milliseconds since any fixed moment, never going back. */
typedef int64_t (*slabcache_clock)(void* context);

/* slabcache_open(), on a clock of the caller's: for tests and simulations. */
slabcache_status slabcache_open_with_clock(const char* path,
                                           const char* options,
                                           slabcache_clock clock, void* context,
                                           slabcache_t** cache);

/* The eviction policies. The numbers never change. */
enum {
  SLABCACHE_EVICTION_SEGMENTED = 1,
  SLABCACHE_EVICTION_LRU = 2,
  SLABCACHE_EVICTION_NONE = 3
};

/* A field that is 0, or that lies beyond `size`, is the file's or the default.
 * Fields newer than the library must be 0. Sizes are in bytes. */
typedef struct {
  uint64_t size;              /* sizeof(slabcache_options) */
  uint64_t memory_limit;      /* -m */
  double growth_factor;       /* -f */
  uint64_t min_chunk_size;    /* -n */
  uint64_t page_size;         /* --page-size */
  uint64_t max_value_size;    /* -I */
  uint64_t eviction;          /* --eviction: a SLABCACHE_EVICTION_ constant. */
  uint64_t allow_other_users; /* --allow-other-users, unless 0. */
  slabcache_clock clock;      /* NULL for the system's. */
  void* clock_context;
} slabcache_options;

/* slabcache_open(), with a struct in place of text. options may be NULL. */
slabcache_status slabcache_open_with_options(const char* path,
                                             const slabcache_options* options,
                                             slabcache_t** cache);

/* NULL is allowed. Other threads may still be using the handle, as when exit()
 * destroys a static cache: each call finishes or returns SLABCACHE_CLOSED, as
 * every later one does. */
void slabcache_close(slabcache_t* cache);

typedef enum {
  SLABCACHE_CREATED = 0,   /* The cache is new. */
  SLABCACHE_JOINED = 1,    /* Other handles have the file open. */
  SLABCACHE_REOPENED = 2,  /* The file was closed cleanly, or is a snapshot. */
  SLABCACHE_RECOVERED = 3, /* Its last user died; the items were kept. */
  SLABCACHE_EMPTIED = 4    /* It was open when the machine stopped, so its
                              items could not be trusted and were dropped. */
} slabcache_origin;

/* What slabcache_open() found, and what it did about it. */
slabcache_status slabcache_get_origin(slabcache_t* cache,
                                      slabcache_origin* origin);

/* The numbers never change. */
typedef enum {
  SLABCACHE_GREW = 1,          /* The open raised the file's limit. */
  SLABCACHE_SHRANK = 2,        /* The open lowered it. */
  SLABCACHE_RECONFIGURED = 4,  /* The open changed another setting. */
  SLABCACHE_OPTIONS_UNMET = 8, /* The file kept a setting against an option. */
  SLABCACHE_MOVED = 16,        /* The handle has since moved to another cache,
                                  which took the path. */
  SLABCACHE_REBOOTED = 32      /* The file was left open before a reboot. If the
                                  power was lost, so were its last changes. */
} slabcache_change;

/* The slabcache_change bits that apply. slabcache_get_settings() gives the
 * settings that are in effect. */
slabcache_status slabcache_get_changes(slabcache_t* cache, uint32_t* changes);

/* Changes the memory limit, for every user of the cache, while they carry on.
 * Growing keeps every item. Shrinking evicts the least valuable ones, or with
 * -M returns SLABCACHE_NO_MEMORY if the items would not fit. After a failure,
 * the limit is as it was. */
slabcache_status slabcache_resize(slabcache_t* cache, uint64_t bytes);

/* The clock by which items expire, in milliseconds since the cache was created.
 * It never goes back in one cache, and all the users of a file agree on it. */
slabcache_status slabcache_get_time(slabcache_t* cache, int64_t* now_ms);

/* ---- Reading ---- */

/* Copies the value out. If it does not fit, says so and still fills *item. item
 * may be NULL. After a miss, neither *item nor the buffer means anything, and
 * after a hit, nor does the buffer past item->size. */
slabcache_status slabcache_get(slabcache_t* cache, const void* key,
                               size_t key_size, void* buffer, size_t capacity,
                               slabcache_item* item);

/* Like slabcache_get(), into new memory with a NUL byte after the value. The
 * caller passes *value to slabcache_free(). It is NULL on any other status. */
slabcache_status slabcache_get_allocated(slabcache_t* cache, const void* key,
                                         size_t key_size, void** value,
                                         slabcache_item* item);

/* Copies up to `size` bytes of the value, from `offset` on, at a cost that does
 * not depend on the rest. *copied is fewer where the value ends sooner. item
 * may be NULL, and describes the whole value. */
slabcache_status slabcache_get_range(slabcache_t* cache, const void* key,
                                     size_t key_size, uint64_t offset,
                                     void* buffer, size_t size, size_t* copied,
                                     slabcache_item* item);

/* Returns room for `size` bytes of the item's value, even if that is 0, or NULL
 * to end the get with SLABCACHE_BUFFER_TOO_SMALL. If the item changes
 * meanwhile, it may be called again, its last room may get fewer bytes than
 * were asked for, or the get may miss after all. So the context should own what
 * it returns. */
typedef void* (*slabcache_allocator)(void* context, size_t size,
                                     const slabcache_item* item);

/* slabcache_get_range(), straight into memory of the caller's. A size of
 * SIZE_MAX reads to the end. */
slabcache_status slabcache_get_into(slabcache_t* cache, const void* key,
                                    size_t key_size, uint64_t offset,
                                    size_t size, slabcache_allocator allocator,
                                    void* context, size_t* copied,
                                    slabcache_item* item);

/* The caller fills the first four fields, and the library the last two. */
typedef struct {
  const void* key;
  size_t key_size;
  void* buffer;
  size_t capacity;
  slabcache_item item;
  slabcache_status status;
} slabcache_lookup;

/* slabcache_get() for each lookup, with their memory accesses overlapped. One
 * bad key or buffer fails the whole call. */
slabcache_status slabcache_get_many(slabcache_t* cache,
                                    slabcache_lookup* lookups, size_t count);

/* The same, with room for each whole value from the allocator. A lookup's
 * `buffer` is the context to call it with, and its capacity should be 0. */
slabcache_status slabcache_get_many_into(slabcache_t* cache,
                                         slabcache_lookup* lookups,
                                         size_t count,
                                         slabcache_allocator allocator);

/* slabcache_get() and slabcache_touch() as one step. If the value does not fit,
 * the TTL stays as it was. */
slabcache_status slabcache_get_and_touch(slabcache_t* cache, const void* key,
                                         size_t key_size, int64_t ttl_ms,
                                         void* buffer, size_t capacity,
                                         slabcache_item* item);

/* The same, with room for the value from the allocator. */
slabcache_status slabcache_get_and_touch_into(
    slabcache_t* cache, const void* key, size_t key_size, int64_t ttl_ms,
    slabcache_allocator allocator, void* context, slabcache_item* item);

/* ---- Writing ---- */

/* If the value is too large and eviction is on, the old value goes too, so that
 * nothing stale is served. With -M it stays, as after any other failed write.
 */
slabcache_status slabcache_set(slabcache_t* cache, const void* key,
                               size_t key_size, const void* value, size_t size,
                               uint32_t flags, int64_t ttl_ms);

/* SLABCACHE_NOT_STORED if the key is present. */
slabcache_status slabcache_add(slabcache_t* cache, const void* key,
                               size_t key_size, const void* value, size_t size,
                               uint32_t flags, int64_t ttl_ms);

/* SLABCACHE_NOT_STORED if the key is absent. */
slabcache_status slabcache_replace(slabcache_t* cache, const void* key,
                                   size_t key_size, const void* value,
                                   size_t size, uint32_t flags, int64_t ttl_ms);

/* Stores only if the item still has the token `cas`, from an earlier read.
 * Otherwise SLABCACHE_EXISTS, or SLABCACHE_NOT_FOUND if the key is absent. */
slabcache_status slabcache_cas(slabcache_t* cache, const void* key,
                               size_t key_size, const void* value, size_t size,
                               uint32_t flags, int64_t ttl_ms, uint64_t cas);

/* The conditions of a write. The numbers never change. */
enum {
  SLABCACHE_ALWAYS = 0,      /* As slabcache_set(). */
  SLABCACHE_IF_ABSENT = 1,   /* As slabcache_add(). */
  SLABCACHE_IF_PRESENT = 2,  /* As slabcache_replace(). */
  SLABCACHE_IF_SAME_CAS = 3, /* As slabcache_cas(). */
  /* As slabcache_load_finish(), with the lease in `cas`. Tags may be left out,
   * and any that are given must be among those that the load began with. */
  SLABCACHE_IF_LEASE_HELD = 4
};

typedef struct {
  uint64_t size;                /* sizeof(slabcache_write) */
  const slabcache_bytes* parts; /* The value is all of these, end to end. */
  size_t part_count;
  const slabcache_bytes* tags;
  size_t tag_count;
  int64_t ttl_ms;
  uint32_t flags;
  uint32_t condition;
  uint64_t cas;
} slabcache_write;

/* A write under any condition, with tags, or with a value in several parts. */
slabcache_status slabcache_store(slabcache_t* cache, const void* key,
                                 size_t key_size, const slabcache_write* write);

/* The caller fills all but the status. */
typedef struct {
  const void* key;
  size_t key_size;
  const void* value;
  size_t size;
  int64_t ttl_ms;
  uint32_t flags;
  slabcache_status status;
} slabcache_assignment;

/* slabcache_set() for each in order, with their memory accesses overlapped. It
 * returns the last error among them, if any, and goes on after one. A bad key
 * or value pointer fails the whole call, with nothing stored. */
slabcache_status slabcache_set_many(slabcache_t* cache,
                                    slabcache_assignment* assignments,
                                    size_t count);

/* These keep the flags, TTL and tags. An append costs only what it adds.
 * SLABCACHE_NOT_STORED if the key is absent. */
slabcache_status slabcache_append(slabcache_t* cache, const void* key,
                                  size_t key_size, const void* value,
                                  size_t size);
slabcache_status slabcache_prepend(slabcache_t* cache, const void* key,
                                   size_t key_size, const void* value,
                                   size_t size);

/* Counters are unsigned 64-bit decimal text. incr wraps, and decr stops at 0.
 * Both keep the flags, TTL and tags. result may be NULL. */
slabcache_status slabcache_incr(slabcache_t* cache, const void* key,
                                size_t key_size, uint64_t delta,
                                uint64_t* result);
slabcache_status slabcache_decr(slabcache_t* cache, const void* key,
                                size_t key_size, uint64_t delta,
                                uint64_t* result);

/* The same, but in the same step an absent counter starts as `initial`, with
 * the flags and TTL that are given. */
slabcache_status slabcache_incr_from(slabcache_t* cache, const void* key,
                                     size_t key_size, uint64_t delta,
                                     uint64_t initial, uint32_t flags,
                                     int64_t ttl_ms, uint64_t* result);
slabcache_status slabcache_decr_from(slabcache_t* cache, const void* key,
                                     size_t key_size, uint64_t delta,
                                     uint64_t initial, uint32_t flags,
                                     int64_t ttl_ms, uint64_t* result);

/* Replaces the TTL, and keeps the CAS token. */
slabcache_status slabcache_touch(slabcache_t* cache, const void* key,
                                 size_t key_size, int64_t ttl_ms);

/* ---- Deleting ---- */

slabcache_status slabcache_delete(slabcache_t* cache, const void* key,
                                  size_t key_size);

/* Deletes only if the item still has the token `cas`; else SLABCACHE_EXISTS. */
slabcache_status slabcache_delete_cas(slabcache_t* cache, const void* key,
                                      size_t key_size, uint64_t cas);

/* Hides every item that has the tag, in constant time, and revokes the leases
 * that were taken with it. Items that are stored with it later are not hidden.
 */
slabcache_status slabcache_invalidate(slabcache_t* cache, const void* tag,
                                      size_t tag_size);

/* Visits every key, one at a time. deleted may be NULL. */
slabcache_status slabcache_delete_prefix(slabcache_t* cache, const void* prefix,
                                         size_t prefix_size, uint64_t* deleted);

/* After delay_ms (at once unless positive), drops all that was stored up to
 * then. Replaces a flush that is still waiting. */
slabcache_status slabcache_flush_all(slabcache_t* cache, int64_t delay_ms);

/* ---- Loading: one caller computes a missing value while the rest wait ---- */

/* Returns one of:
 *   SLABCACHE_OK      The key is present; as slabcache_get_allocated().
 *   SLABCACHE_LEASED  It is missing. Load it, then pass *lease to
 *                     slabcache_load_finish() or slabcache_load_abandon().
 *   SLABCACHE_BUSY    Another caller still held the lease after wait_ms, which
 *                     may be 0.
 * The lease belongs to the caller, who may finish it on any thread. It ends
 * when its handle closes or its process is gone. Storing, deleting or flushing
 * the key revokes it. After lease_ms the next caller gets it as well, and so do
 * all who were waiting for a load that fails; the first to finish is stored. A
 * full -M cache has no room for a lease, and returns SLABCACHE_NO_MEMORY. */
slabcache_status slabcache_load_begin(slabcache_t* cache, const void* key,
                                      size_t key_size, int64_t lease_ms,
                                      int64_t wait_ms, void** value,
                                      slabcache_item* item, uint64_t* lease);

typedef struct {
  uint64_t size; /* sizeof(slabcache_load_options) */
  int64_t lease_ms, wait_ms;
  /* For this long after its TTL, the value is kept for callers that give a
   * stale period too. They get it at once, while one of them loads. */
  int64_t stale_ms;
  /* The value gets these. Invalidating one during the load revokes the lease.
   */
  const slabcache_bytes* tags;
  size_t tag_count;
  /* Unless it is NULL, the value goes to the last room that this has returned,
   * with no NUL byte after it. *value then points there, and is not to be
   * passed to slabcache_free(). */
  slabcache_allocator allocator;
  void* allocator_context;
} slabcache_load_options;

#define SLABCACHE_AFTER_MISS UINT64_C(1) /* No lease has this number. */

/* slabcache_load_begin() with more options, and two differences:
 *  - *lease must be 0, or what an earlier try left there with SLABCACHE_BUSY.
 *    That is how a caller that waits by itself learns that a load has failed.
 *    If a get of the key has just missed, pass SLABCACHE_AFTER_MISS in place of
 *    0, so that the miss is counted only once.
 *  - With SLABCACHE_LEASED, *value is the stale value if there is one. If the
 *    load fails and slabcache_load_abandon() returns SLABCACHE_OK, that value
 *    may still be served. */
slabcache_status slabcache_load_begin_with_options(
    slabcache_t* cache, const void* key, size_t key_size,
    const slabcache_load_options* options, void** value, slabcache_item* item,
    uint64_t* lease);

/* For a caller that must not block in slabcache_load_begin(), and so passes a
 * wait_ms of 0. After SLABCACHE_BUSY, this is how many microseconds to sleep
 * before asking again, given how long it has waited. It is 0 once that has
 * reached wait_ms. */
int64_t slabcache_load_pause_us(int64_t waited_us, int64_t wait_ms);

/* Stores the value if the lease still stands; else SLABCACHE_NOT_STORED. The
 * lease ends whether or not the value fits. */
slabcache_status slabcache_load_finish(slabcache_t* cache, const void* key,
                                       size_t key_size, const void* value,
                                       size_t size, uint32_t flags,
                                       int64_t ttl_ms, uint64_t lease);

/* Tells the waiters to load. SLABCACHE_NOT_FOUND if the lease had ended. */
slabcache_status slabcache_load_abandon(slabcache_t* cache, const void* key,
                                        size_t key_size, uint64_t lease);

/* Points *value at bytes that last until slabcache_get_or_load() returns, and
 * fills item's size, flags and ttl_ms. Any status but SLABCACHE_OK abandons the
 * load and becomes that call's result. */
typedef slabcache_status (*slabcache_loader)(void* context, const void** value,
                                             slabcache_item* item);

/* The three calls above as one; the result is as slabcache_get_allocated()'s.
 * limit_ms bounds both the lease and the wait for another caller's. A caller
 * whose wait runs out loads for itself, and a loader that asks for its own key
 * does not wait. A value that could not be stored is returned all the same. A
 * loaded value's item->cas is 0. */
slabcache_status slabcache_get_or_load(slabcache_t* cache, const void* key,
                                       size_t key_size, int64_t limit_ms,
                                       slabcache_loader loader, void* context,
                                       void** value, slabcache_item* item);

/* The same with more options. If the loader fails and there is a stale value,
 * that is the result. */
slabcache_status slabcache_get_or_load_with_options(
    slabcache_t* cache, const void* key, size_t key_size,
    const slabcache_load_options* options, slabcache_loader loader,
    void* context, void** value, slabcache_item* item);

/* ---- Listing ---- */

typedef struct slabcache_keys_t slabcache_keys_t;

typedef struct {
  const char* key; /* Lasts until the next call on the listing. */
  size_t key_size;
  slabcache_item item;
  uint32_t slab_class; /* From 1, as in the statistics. */
} slabcache_entry;

/* Lists the keys that start with the prefix, in no particular order. A key that
 * is present throughout appears exactly once, whatever else is written. One
 * thread at a time uses a listing. */
slabcache_status slabcache_keys_open(slabcache_t* cache, const void* prefix,
                                     size_t prefix_size,
                                     slabcache_keys_t** keys);

/* SLABCACHE_NOT_FOUND after the last key. */
slabcache_status slabcache_keys_next(slabcache_keys_t* keys,
                                     slabcache_entry* entry);

/* NULL is allowed, and so is a listing whose cache has been closed. */
void slabcache_keys_close(slabcache_keys_t* keys);

/* ---- Events: what every user of the cache does, and why items go ---- */

/* Each is one bit, so that several can be asked for. */
typedef enum {
  SLABCACHE_EVENT_HIT = 1 << 0,
  SLABCACHE_EVENT_MISS = 1 << 1,
  SLABCACHE_EVENT_STORE = 1 << 2, /* Any write that gave the key a value. */
  SLABCACHE_EVENT_TOUCH = 1 << 3,
  /* An item has gone. One that had expired, or had been invalidated or flushed,
   * is reported only when a call meets it or its memory is needed. */
  SLABCACHE_EVENT_DELETED = 1 << 4,
  SLABCACHE_EVENT_EVICTED = 1 << 5,
  SLABCACHE_EVENT_EXPIRED = 1 << 6,
  SLABCACHE_EVENT_INVALIDATED = 1 << 7,
  SLABCACHE_EVENT_FLUSHED = 1 << 8,
  SLABCACHE_EVENT_REFUSED = 1 << 9, /* A set failed, and took the old value. */
  /* These two are the calls. They pass any prefix, and are never sampled. */
  SLABCACHE_EVENT_INVALIDATE = 1 << 10, /* The event's key is the tag. */
  SLABCACHE_EVENT_FLUSH = 1 << 11,      /* The event's key is empty. */
  /* A delete found no item, where a larger cache might have. */
  SLABCACHE_EVENT_DELETE_MISS = 1 << 12
} slabcache_event_kind;

#define SLABCACHE_EVENT_REMOVALS 0x3f0 /* From DELETED to REFUSED. */
#define SLABCACHE_EVENT_ALL 0x1fff

typedef struct {
  slabcache_event_kind kind;
  uint32_t weight; /* How many events it stands for: 1 unless it is sampled. */
  const char* key; /* Lasts until the next call on the listener. */
  size_t key_size;
  uint64_t size;   /* Of the value, if there is one. */
  int64_t ttl_ms;  /* The time that was left: 0 is never, and -1 is none. */
  int64_t time_ms; /* As slabcache_get_time() gives it. */
} slabcache_event;

typedef enum {
  SLABCACHE_SAMPLE_KEYS = 0,  /* Every event of some keys. */
  SLABCACHE_SAMPLE_EVENTS = 1 /* Events at random, so no busy key is missed. */
} slabcache_sampling;

typedef struct {
  uint64_t size;      /* sizeof(slabcache_listen_options) */
  uint32_t kinds;     /* slabcache_event_kind bits, or 0 for all. */
  uint32_t sampling;  /* A slabcache_sampling. */
  uint64_t max_rate;  /* Events a second, above which it samples; or 0. */
  const void* prefix; /* Only keys that start so. */
  size_t prefix_size;
  uint64_t min_weight; /* Samples from the start, if it is 2, 4, 8 and so on. */
} slabcache_listen_options;

typedef struct slabcache_listener_t slabcache_listener_t;

/* Starts to collect events, from every process that uses the cache. No call
 * waits for a listener: one that falls behind loses the oldest events. A cache
 * may have 32 listeners, after which this returns SLABCACHE_CONFLICT. While it
 * has any, it takes up to 4 MiB beyond its limit. `options` may be NULL. One
 * thread at a time uses a listener. */
slabcache_status slabcache_listen(slabcache_t* cache,
                                  const slabcache_listen_options* options,
                                  slabcache_listener_t** listener);

/* SLABCACHE_NOT_FOUND if no event comes within wait_ms, which may be 0. */
slabcache_status slabcache_listener_next(slabcache_listener_t* listener,
                                         int64_t wait_ms,
                                         slabcache_event* event);

/* How many events it has had to skip so far. Listeners share one buffer, so
 * that includes any that only others wanted. */
uint64_t slabcache_listener_lost(const slabcache_listener_t* listener);

/* The weight that a new event would have. */
uint32_t slabcache_listener_weight(const slabcache_listener_t* listener);

/* NULL is allowed, and so is a listener whose cache has been closed. */
void slabcache_listener_close(slabcache_listener_t* listener);

/* The end of the kind's name, in lower case, such as "evicted". */
const char* slabcache_event_name(slabcache_event_kind kind);

/* ---- Statistics and upkeep ---- */

/* Statistics stop no writer, so they are exact when nothing is being written,
 * and otherwise close. The fields have memcached's names where it has one, and
 * docs/semantics.md says what each counts. */
typedef struct {
  uint64_t size; /* sizeof(slabcache_statistics) */
  uint64_t pid, uptime, time, pointer_size;
  uint64_t cmd_get, cmd_set, cmd_flush, cmd_touch;
  uint64_t get_hits, get_misses, get_expired, get_flushed;
  uint64_t delete_misses, delete_hits;
  uint64_t incr_misses, incr_hits, decr_misses, decr_hits;
  uint64_t cas_misses, cas_hits, cas_badval;
  uint64_t touch_hits, touch_misses;
  uint64_t store_too_large, store_no_memory;
  uint64_t limit_maxbytes, hash_buckets, hash_bytes;
  uint64_t slab_reassign_rescues, slabs_moved, slab_global_page_pool;
  uint64_t bytes, curr_items, total_items, evictions, reclaimed;
  uint64_t recoveries;
  uint64_t eviction_age_ms;
  uint64_t gat_hits, gat_misses;
} slabcache_statistics;

typedef struct {
  uint64_t size; /* sizeof(slabcache_class_statistics) */
  /* memcached's "stats slabs". */
  uint64_t chunk_size, chunks_per_page;
  uint64_t total_pages, total_chunks, used_chunks, free_chunks;
  uint64_t get_hits, cmd_set, delete_hits, incr_hits, decr_hits;
  uint64_t cas_hits, cas_badval, touch_hits;
  /* memcached's "stats items". The first two are the items and their bytes. */
  uint64_t number, mem_requested;
  uint64_t evicted, evicted_nonzero, outofmemory, reclaimed;
} slabcache_class_statistics;

typedef struct {
  uint64_t size; /* sizeof(slabcache_settings) */
  /* As in slabcache_options, with the file's values or the defaults put in. */
  uint64_t memory_limit;
  double growth_factor;
  uint64_t min_chunk_size, page_size, max_value_size, eviction;
  /* The size classes that follow from those. */
  uint64_t class_count, smallest_chunk_size, largest_chunk_size;
} slabcache_settings;

/* These three write no more than `size` bytes. They zero any fields that are
 * newer than the library, and then lower `size` to where those begin. */
slabcache_status slabcache_get_statistics(slabcache_t* cache,
                                          slabcache_statistics* statistics);
/* slab_class is from 1 to the settings' class_count. */
slabcache_status slabcache_get_class_statistics(
    slabcache_t* cache, uint32_t slab_class,
    slabcache_class_statistics* statistics);
slabcache_status slabcache_get_settings(slabcache_t* cache,
                                        slabcache_settings* settings);

/* group: NULL or "" for the general statistics, or "items", "slabs", "sizes" or
 * "settings". *text gets a line "NAME VALUE\n" for each, under memcached's name
 * where it has one. The caller passes *text to slabcache_free(). */
slabcache_status slabcache_stats(slabcache_t* cache, const char* group,
                                 char** text);

/* The metrics of `slabcache dump --prometheus` that need no scan, in
 * Prometheus's text format. The caller passes *text to slabcache_free(). */
slabcache_status slabcache_prometheus(slabcache_t* cache, char** text);

/* One general statistic, such as "get_hits" or "curr_items". */
slabcache_status slabcache_stat(slabcache_t* cache, const char* name,
                                uint64_t* value);

/* Zeroes the event counters. */
slabcache_status slabcache_stats_reset(slabcache_t* cache);

/* Writes a cache file with this cache's items, while it is in use. The path
 * gets the whole snapshot or stays as it was. It may name an earlier snapshot,
 * but no other kind of file, and no cache that is open. */
slabcache_status slabcache_snapshot(slabcache_t* cache, const char* path);

/* Verifies every structural invariant, while writers wait. SLABCACHE_BAD_FILE
 * comes with a message that names the first fault. */
slabcache_status slabcache_check(slabcache_t* cache);

#ifdef __cplusplus
}
#endif

#endif /* SLABCACHE_SLABCACHE_H_ */
