#include <slabcache/cache.h>
#include <slabcache/routing.h>

#include <cstdio>

int main() {
  slabcache::Cache cache = slabcache::Cache::Open().value();
  cache.Set("key", "hello");
  std::printf("%s %s\n", cache.Get("key")->value.c_str(), slabcache_version());
}
