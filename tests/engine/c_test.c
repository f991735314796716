/* The header, and every function in it, from plain C99. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "slabcache/slabcache.h"

#define EXPECT(condition) Expect((condition), #condition, __LINE__)
#define EXPECT_OK(call) EXPECT((call) == SLABCACHE_OK)

static void Expect(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: expected %s\n", line, condition);
  exit(EXIT_FAILURE);
}

static int64_t ReadClock(void* now) { return *(int64_t*)now; }

static slabcache_status Load(void* text, const void** value,
                             slabcache_item* item) {
  *value = text;
  item->size = strlen(text);
  return SLABCACHE_OK;
}

static void TestWrites(slabcache_t* cache, int64_t* now) {
  char buffer[8];
  slabcache_item item;
  uint64_t number = 0;
  EXPECT_OK(slabcache_add(cache, "n", 1, NULL, 0, 0, 0));
  EXPECT_OK(slabcache_get(cache, "n", 1, NULL, 0, NULL));
  EXPECT_OK(slabcache_replace(cache, "n", 1, "2", 1, 7, 1000));
  EXPECT_OK(slabcache_append(cache, "n", 1, "3", 1));
  EXPECT_OK(slabcache_append(cache, "n", 1, NULL, 0));
  EXPECT_OK(slabcache_prepend(cache, "n", 1, "1", 1));
  EXPECT_OK(slabcache_incr(cache, "n", 1, 10, NULL));
  EXPECT_OK(slabcache_decr(cache, "n", 1, 3, &number));
  EXPECT(number == 130);
  EXPECT_OK(slabcache_get_and_touch(cache, "n", 1, 50, buffer, 8, &item));
  EXPECT(item.size == 3 && item.flags == 7 && item.ttl_ms == 50);
  EXPECT(memcmp(buffer, "130", 3) == 0);
  EXPECT_OK(slabcache_cas(cache, "n", 1, "0", 1, 0, 0, item.cas));
  EXPECT(slabcache_delete_cas(cache, "n", 1, item.cas) == SLABCACHE_EXISTS);
  EXPECT_OK(slabcache_touch(cache, "n", 1, 50));
  *now += 50;
  EXPECT(slabcache_delete(cache, "n", 1) == SLABCACHE_NOT_FOUND);
}

static void TestLoading(slabcache_t* cache) {
  char text[] = "loaded";
  void* value = NULL;
  uint64_t lease = 0;
  EXPECT(slabcache_load_begin(cache, "k", 1, 1000, 0, &value, NULL, &lease) ==
         SLABCACHE_LEASED);
  EXPECT_OK(slabcache_load_abandon(cache, "k", 1, lease));
  EXPECT(slabcache_load_finish(cache, "k", 1, "x", 1, 0, 0, lease) ==
         SLABCACHE_NOT_STORED);
  EXPECT_OK(
      slabcache_get_or_load(cache, "k", 1, 1000, Load, text, &value, NULL));
  slabcache_free(value);
  EXPECT_OK(slabcache_get_allocated(cache, "k", 1, &value, NULL));
  EXPECT(strcmp(value, text) == 0);
  slabcache_free(value);
  EXPECT_OK(slabcache_flush_all(cache, 0));
}

static void TestManyKeys(slabcache_t* cache) {
  char buffer[2];
  slabcache_lookup lookups[] = {{.key = "a", .key_size = 1},
                                {.key = "b", .key_size = 1},
                                {"a", 1, buffer, sizeof buffer}};
  slabcache_keys_t* keys = NULL;
  slabcache_entry entry;
  uint64_t deleted = 0;
  EXPECT_OK(slabcache_set(cache, "a", 1, "xy", 2, 0, 0));
  EXPECT_OK(slabcache_get_many(cache, NULL, 0));
  EXPECT_OK(slabcache_get_many(cache, lookups, 3));
  EXPECT(lookups[0].status == SLABCACHE_BUFFER_TOO_SMALL);
  EXPECT(lookups[1].status == SLABCACHE_NOT_FOUND);
  EXPECT(lookups[2].status == SLABCACHE_OK && buffer[1] == 'y');
  EXPECT_OK(slabcache_keys_open(cache, NULL, 0, &keys));
  EXPECT_OK(slabcache_keys_next(keys, &entry));
  EXPECT(entry.key_size == 1 && entry.key[0] == 'a' && entry.item.size == 2);
  EXPECT(slabcache_keys_next(keys, &entry) == SLABCACHE_NOT_FOUND);
  slabcache_keys_close(keys);
  EXPECT_OK(slabcache_delete_prefix(cache, NULL, 0, &deleted));
  EXPECT(deleted == 1);
}

static void TestUpkeep(slabcache_t* cache) {
  char* text = NULL;
  uint64_t flushes = 1;
  slabcache_origin origin = SLABCACHE_JOINED;
  EXPECT_OK(slabcache_stats(cache, NULL, &text));
  EXPECT(strstr(text, "\ncmd_flush 1\n") != NULL);
  slabcache_free(text);
  EXPECT_OK(slabcache_prometheus(cache, &text));
  EXPECT(strstr(text, "\nslabcache_items{file=\"\"} 0\n") != NULL);
  slabcache_free(text);
  EXPECT(slabcache_prometheus(cache, NULL) == SLABCACHE_INVALID_ARGUMENT);
  EXPECT_OK(slabcache_stats_reset(cache));
  EXPECT_OK(slabcache_stat(cache, "cmd_flush", &flushes));
  EXPECT(flushes == 0);
  EXPECT_OK(slabcache_get_origin(cache, &origin));
  EXPECT(origin == SLABCACHE_CREATED);
  EXPECT(slabcache_snapshot(cache, "/dev/null/below") == SLABCACHE_IO_ERROR);
  EXPECT_OK(slabcache_check(cache));
}

static void TestStructs(void) {
  int64_t now = 0;
  slabcache_t* cache = NULL;
  slabcache_options options = {.size = sizeof options,
                               .memory_limit = 2 << 20,
                               .eviction = SLABCACHE_EVICTION_LRU,
                               .clock = ReadClock,
                               .clock_context = &now};
  slabcache_settings settings = {.size = sizeof settings};
  slabcache_statistics statistics = {.size = sizeof statistics};
  slabcache_class_statistics smallest = {.size = sizeof smallest};
  EXPECT_OK(slabcache_open_with_options(NULL, &options, &cache));
  EXPECT_OK(slabcache_get_settings(cache, &settings));
  EXPECT(settings.memory_limit == 2 << 20 && settings.growth_factor == 1.08);
  EXPECT(settings.eviction == SLABCACHE_EVICTION_LRU);
  EXPECT_OK(slabcache_set(cache, "a", 1, "xy", 2, 0, 0));
  now += 7000;
  EXPECT_OK(slabcache_get_statistics(cache, &statistics));
  EXPECT(statistics.curr_items == 1 && statistics.uptime == 7);
  EXPECT_OK(slabcache_get_class_statistics(cache, 1, &smallest));
  EXPECT(smallest.number == 1 && smallest.mem_requested == statistics.bytes);
  slabcache_close(cache);
}

int main(void) {
  int64_t now = -5; /* A clock may start anywhere. */
  slabcache_t* cache = NULL;
  EXPECT(SLABCACHE_OK == 0 && SLABCACHE_NOT_FOUND == 1);
  EXPECT(strchr(slabcache_version(), '.') != NULL);
  EXPECT(strcmp(slabcache_message((slabcache_status)99), "unknown status") ==
         0);
  slabcache_free(NULL);
  slabcache_keys_close(NULL);
  slabcache_close(NULL);
  EXPECT_OK(slabcache_open(NULL, NULL, &cache));
  slabcache_close(cache);

  EXPECT_OK(slabcache_open_with_clock(NULL, "-m 1", ReadClock, &now, &cache));
  TestWrites(cache, &now);
  TestLoading(cache);
  TestManyKeys(cache);
  TestUpkeep(cache);
  slabcache_close(cache);
  TestStructs();
  return EXIT_SUCCESS;
}
