#include <slabcache/near.h>
#include <stdio.h>

int main(void) {
  const char* server = "127.0.0.1"; /* Opening contacts no server. */
  const slabcache_near_config config = slabcache_near_defaults(1000);
  slabcache_near_t* cache;
  if (slabcache_near_open(&server, 1, &config, &cache)) return 1;
  slabcache_near_close(cache);
  printf("hello %s\n", slabcache_version());
  return 0;
}
