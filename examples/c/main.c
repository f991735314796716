/* Stores a value in a shared cache, counts visits, and prints the given keys.
 *
 *   cc main.c $(pkg-config --cflags --libs slabcache) && ./a.out FILE [KEY...]
 */
#include <slabcache/slabcache.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Passes on ordinary outcomes, such as a miss, and exits on an error. */
static slabcache_status check(slabcache_status status) {
  if (status < SLABCACHE_INVALID_ARGUMENT) return status;
  fprintf(stderr, "%s\n", slabcache_message(status));
  exit(EXIT_FAILURE);
}

static void print(slabcache_t* cache, const char* key) {
  void* value;
  slabcache_item item;
  if (check(slabcache_get_allocated(cache, key, strlen(key), &value, &item)) ==
      SLABCACHE_NOT_FOUND) {
    printf("%s is missing\n", key);
    return;
  }
  printf("%s = ", key);
  for (size_t i = 0; i < item.size; ++i) printf("%02x", ((uint8_t*)value)[i]);
  printf("\n");
  slabcache_free(value);
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: %s FILE [KEY...]\n", argv[0]);
    return EXIT_FAILURE;
  }
  slabcache_t* cache;
  check(slabcache_open(argv[1], NULL, &cache));

  static const char greeting[] = "\x00\xff from c";
  check(slabcache_set(cache, "c", 1, greeting, sizeof greeting - 1, 0, 600000));

  check(slabcache_add(cache, "visits", 6, "0", 1, 0, 0));
  for (int i = 0; i < 10000; ++i) {
    check(slabcache_incr(cache, "visits", 6, 1, NULL));
  }

  for (int i = 2; i < argc; ++i) print(cache, argv[i]);
  slabcache_close(cache);
  return EXIT_SUCCESS;
}
