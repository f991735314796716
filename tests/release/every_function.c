/* Calls every function of release 0.1.0, in an empty folder. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "slabcache/router.h"
#include "slabcache/slabcache.h"

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define EXPECT_OK(call) EXPECT((call) == SLABCACHE_OK)
/* A literal, as a pointer and a size. */
#define BYTES(literal) literal, sizeof(literal) - 1

static void expect(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, condition);
  exit(EXIT_FAILURE);
}

static int64_t read_clock(void* now_ms) { return *(int64_t*)now_ms; }

static int has_value(slabcache_t* cache, const char* key,
                     const char* expected) {
  void* value = NULL;
  const int matches = slabcache_get_allocated(cache, key, strlen(key), &value,
                                              NULL) == SLABCACHE_OK &&
                      strcmp(value, expected) == 0;
  slabcache_free(value);
  return matches;
}

static void test_writing(slabcache_t* cache) {
  uint64_t number = 0;
  EXPECT(slabcache_replace(cache, BYTES("n"), BYTES("0"), 0, 0) ==
         SLABCACHE_NOT_STORED);
  EXPECT_OK(slabcache_add(cache, BYTES("n"), BYTES("0"), 0, 0));
  EXPECT_OK(slabcache_replace(cache, BYTES("n"), BYTES("2"), 0, 0));
  EXPECT_OK(slabcache_append(cache, BYTES("n"), BYTES("3")));
  EXPECT_OK(slabcache_prepend(cache, BYTES("n"), BYTES("1")));
  EXPECT_OK(slabcache_incr(cache, BYTES("n"), 7, &number));
  EXPECT(number == 130);
  EXPECT_OK(slabcache_decr(cache, BYTES("n"), 30, &number));
  EXPECT(number == 100 && has_value(cache, "n", "100"));
  EXPECT_OK(slabcache_delete(cache, BYTES("n")));
  EXPECT(slabcache_delete(cache, BYTES("n")) == SLABCACHE_NOT_FOUND);
}

/* A structure that has grown since the release would overwrite `guard`. */
static void test_reading(slabcache_t* cache) {
  char buffer[8];
  struct {
    slabcache_item item;
    uint64_t guard;
  } out = {{0, 0, 0, 0}, 42};
  slabcache_lookup lookups[] = {
      {BYTES("absent"), NULL, 0, {0, 0, 0, 0}, SLABCACHE_OK},
      {BYTES("a"), NULL, 0, {0, 0, 0, 0}, SLABCACHE_OK},
      {BYTES("a"), buffer, sizeof buffer, {0, 0, 0, 0}, SLABCACHE_BUSY}};
  EXPECT_OK(slabcache_set(cache, BYTES("a"), BYTES("one"), 7, 5000));
  EXPECT_OK(slabcache_get(cache, BYTES("a"), buffer, sizeof buffer, &out.item));
  EXPECT(out.item.size == 3 && memcmp(buffer, "one", 3) == 0);
  EXPECT(out.item.flags == 7 && out.item.ttl_ms == 5000 && out.guard == 42);

  EXPECT_OK(slabcache_get_many(cache, lookups, 3));
  EXPECT(lookups[0].status == SLABCACHE_NOT_FOUND);
  EXPECT(lookups[1].status == SLABCACHE_BUFFER_TOO_SMALL);
  EXPECT(lookups[2].status == SLABCACHE_OK &&
         lookups[2].item.cas == out.item.cas);
}

static void test_tokens_and_deadlines(slabcache_t* cache, int64_t* now_ms) {
  char buffer[8];
  slabcache_item item;
  EXPECT_OK(slabcache_set(cache, BYTES("a"), BYTES("one"), 0, 0));
  EXPECT_OK(slabcache_get_and_touch(cache, BYTES("a"), 900, buffer,
                                    sizeof buffer, &item));
  EXPECT_OK(slabcache_cas(cache, BYTES("a"), BYTES("two"), 0,
                          SLABCACHE_KEEP_TTL, item.cas));
  EXPECT(slabcache_delete_cas(cache, BYTES("a"), item.cas) == SLABCACHE_EXISTS);
  EXPECT_OK(slabcache_get(cache, BYTES("a"), buffer, sizeof buffer, &item));
  EXPECT(item.ttl_ms == 900);
  EXPECT_OK(slabcache_touch(cache, BYTES("a"), 100));
  *now_ms += 99;
  EXPECT(has_value(cache, "a", "two"));
  *now_ms += 1;
  EXPECT(!has_value(cache, "a", "two"));
}

static slabcache_status load(void* text, const void** value,
                             slabcache_item* item) {
  *value = text;
  item->size = strlen(text);
  item->flags = 9;
  item->ttl_ms = 0;
  return SLABCACHE_OK;
}

static void test_loading(slabcache_t* cache) {
  char text[] = "loaded";
  void* value = NULL;
  slabcache_item item;
  uint64_t lease = 0;
  EXPECT(slabcache_load_begin(cache, BYTES("l"), 1000, 0, &value, &item,
                              &lease) == SLABCACHE_LEASED);
  EXPECT_OK(slabcache_load_abandon(cache, BYTES("l"), lease));
  EXPECT(slabcache_load_begin(cache, BYTES("l"), 1000, 0, &value, &item,
                              &lease) == SLABCACHE_LEASED);
  EXPECT_OK(
      slabcache_load_finish(cache, BYTES("l"), BYTES("done"), 0, 0, lease));
  EXPECT(has_value(cache, "l", "done"));
  EXPECT_OK(slabcache_get_or_load(cache, BYTES("m"), 1000, load, text, &value,
                                  &item));
  EXPECT(strcmp(value, text) == 0 && item.flags == 9);
  slabcache_free(value);
  EXPECT(has_value(cache, "m", text));
}

static void test_listing(slabcache_t* cache) {
  slabcache_keys_t* keys = NULL;
  struct {
    slabcache_entry entry;
    uint64_t guard;
  } out = {{NULL, 0, {0, 0, 0, 0}, 0}, 42};
  uint64_t deleted = 0;
  EXPECT_OK(slabcache_set(cache, BYTES("user:1"), BYTES("Ann"), 5, 0));
  EXPECT_OK(slabcache_keys_open(cache, BYTES("user:"), &keys));
  EXPECT_OK(slabcache_keys_next(keys, &out.entry));
  EXPECT(out.entry.key_size == 6 && memcmp(out.entry.key, "user:1", 6) == 0);
  EXPECT(out.entry.item.flags == 5 && out.entry.slab_class == 1 &&
         out.guard == 42);
  EXPECT(slabcache_keys_next(keys, &out.entry) == SLABCACHE_NOT_FOUND);
  slabcache_keys_close(keys);
  EXPECT_OK(slabcache_delete_prefix(cache, BYTES("user:"), &deleted));
  EXPECT(deleted == 1);
}

static void test_statistics(slabcache_t* cache) {
  char* text = NULL;
  uint64_t hits = 0;
  EXPECT_OK(slabcache_set(cache, BYTES("a"), BYTES("one"), 0, 0));
  EXPECT_OK(slabcache_stats_reset(cache));
  EXPECT(has_value(cache, "a", "one"));
  EXPECT_OK(slabcache_stat(cache, "get_hits", &hits));
  EXPECT(hits == 1);
  EXPECT_OK(slabcache_stats(cache, "settings", &text));
  EXPECT(strstr(text, "maxbytes 4194304\n") != NULL);
  slabcache_free(text);
}

static void test_snapshot(slabcache_t* cache) {
  slabcache_t* copy = NULL;
  slabcache_origin origin = SLABCACHE_CREATED;
  EXPECT_OK(slabcache_set(cache, BYTES("a"), BYTES("kept"), 0, 0));
  EXPECT_OK(slabcache_snapshot(cache, "snapshot"));
  EXPECT_OK(slabcache_flush_all(cache, 0));
  EXPECT(!has_value(cache, "a", "kept"));
  EXPECT(slabcache_open("snapshot", "--eviction=none", &copy) ==
         SLABCACHE_CONFLICT);
  EXPECT(strstr(slabcache_message(SLABCACHE_CONFLICT), "--eviction") != NULL);
  EXPECT_OK(slabcache_open("snapshot", NULL, &copy));
  EXPECT_OK(slabcache_get_origin(copy, &origin));
  EXPECT(origin == SLABCACHE_REOPENED && has_value(copy, "a", "kept"));
  slabcache_close(copy);
}

static void test_routing(void) {
  const char* const nodes[] = {"a.example", "b.example:11212:3"};
  slabcache_router_t* router = NULL;
  slabcache_node node;
  double share = 0;
  size_t index = 0, order[2], count = 0;
  EXPECT_OK(slabcache_router_open(nodes, 2, SLABCACHE_MODULO, 0, &router));
  EXPECT_OK(slabcache_router_node(router, 1, &node));
  EXPECT(strcmp(node.host, "b.example") == 0 && node.port == 11212 &&
         node.weight == 3);
  EXPECT_OK(slabcache_router_share(router, 1, &share));
  EXPECT(share > 0.74 && share < 0.76);
  EXPECT_OK(slabcache_route(router, BYTES("key"), &index));
  EXPECT_OK(slabcache_route_failover(router, BYTES("key"), order, 2, &count));
  EXPECT(count == 2 && order[0] == index && order[1] == 1 - index);
  slabcache_router_close(router);
}

int main(void) {
  int64_t now_ms = 0;
  slabcache_t* cache = NULL;
  EXPECT_OK(slabcache_open_with_clock(NULL, "-m 4 -f 1.25", read_clock, &now_ms,
                                      &cache));
  test_writing(cache);
  test_reading(cache);
  test_tokens_and_deadlines(cache, &now_ms);
  test_loading(cache);
  test_listing(cache);
  test_statistics(cache);
  test_snapshot(cache);
  EXPECT_OK(slabcache_check(cache));
  slabcache_close(cache);
  test_routing();
  puts(slabcache_version());
  return 0;
}
