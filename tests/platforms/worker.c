/* worker FILE: for each line of its input, writes and verifies 2000 values and
 * prints the cache's count of recoveries. It goes on writing between lines, so
 * that a kill finds it inside the library. At the end it checks the cache. */
#include <inttypes.h>
#include <poll.h>
#include <slabcache/slabcache.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kKeys = 500, kLargest = 20000 };

static slabcache_t* cache;
static uint32_t step;

static void Require(slabcache_status status) {
  if (status == SLABCACHE_OK) return;
  fprintf(stderr, "%s\n", slabcache_message(status));
  exit(1);
}

/* A value is one byte repeated, and that byte and the key fix its size. */
static size_t SizeOf(uint32_t key, unsigned char byte) {
  return 1 + (key * 7919 + byte * 104729U) % kLargest;
}

static void Work(int count) {
  static unsigned char value[kLargest];
  for (; count > 0; --count) {
    uint32_t key = ++step * 2654435761U % kKeys;
    const unsigned char byte = step / 7;
    memset(value, byte, SizeOf(key, byte));
    Require(
        slabcache_set(cache, &key, sizeof key, value, SizeOf(key, byte), 0, 0));

    key = step % kKeys;
    slabcache_item item;
    const slabcache_status status =
        slabcache_get(cache, &key, sizeof key, value, sizeof value, &item);
    if (status == SLABCACHE_NOT_FOUND) continue;
    Require(status);
    if (item.size != SizeOf(key, value[0]) ||
        memcmp(value, value + 1, item.size - 1) != 0) {
      fprintf(stderr, "key %" PRIu32 " has a value that no one wrote\n", key);
      exit(1);
    }
  }
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  alarm(120); /* Ends one that hangs. */
  Require(slabcache_open(argv[1], "-m 4", &cache));
  struct pollfd input = {.fd = 0, .events = POLLIN};
  for (;;) {
    while (poll(&input, 1, 0) == 0) Work(100);
    if (getchar() == EOF) break;
    Work(2000);
    uint64_t recoveries = 0;
    Require(slabcache_stat(cache, "recoveries", &recoveries));
    printf("%" PRIu64 "\n", recoveries);
    fflush(stdout);
  }
  Require(slabcache_check(cache));
  slabcache_close(cache);
  return 0;
}
