// This program defines memcached_lib_version(), and so stands in for a host
// whose libmemcached is another release.
#include <libmemcached/memcached.h>

#include <string>

#include "doctest/doctest.h"
#include "slabcache/near_cache.h"

namespace {
const char* loaded_version = LIBMEMCACHED_VERSION_STRING;
}  // namespace

const char* memcached_lib_version() { return loaded_version; }

namespace slabcache::testing {
namespace {

Status OpenWith(const char* version) {
  loaded_version = version;
  return NearCache::Open(Cache::Open({.memory_limit = kMiB}).value(),
                         {"127.0.0.1"}, {.staleness = Duration(1)})
      .status();
}

TEST_CASE("a libmemcached before 1.1.2 is refused by name") {
  for (const char* version : {"1.0.18", "1.1.1"}) {
    const Status status = OpenWith(version);
    CHECK(status == SLABCACHE_CONFLICT);
    CHECK(status.message().ends_with(version));
  }
  for (const char* version : {"1.1.2", "1.1.10", "2.0.0"}) {
    CHECK(OpenWith(version));
  }
}

}  // namespace
}  // namespace slabcache::testing
