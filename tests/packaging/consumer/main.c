#include <slabcache/slabcache.h>
#include <stdio.h>

int main(void) {
  slabcache_t* cache;
  char value[16] = {0};
  if (slabcache_open(NULL, "-m 1", &cache) ||
      slabcache_set(cache, "key", 3, "hello", 5, 0, 0) ||
      slabcache_get(cache, "key", 3, value, sizeof value, NULL)) {
    return 1;
  }
  slabcache_close(cache);
  printf("%s %s\n", value, slabcache_version());
  return 0;
}
