// A program with its own abseil and mimalloc, linked with libslabcache.a.
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "doctest/doctest.h"
#include "mimalloc.h"
#include "slabcache/cache.h"

namespace {

TEST_CASE("each side uses its own mimalloc") {
  slabcache::Cache cache = slabcache::Cache::Open().value();
  REQUIRE(cache.Set("key", "value").ok());
  void* ours = mi_malloc(16);
  void* theirs = nullptr;
  REQUIRE(slabcache_get_allocated(cache.handle(), "key", 3, &theirs, nullptr) ==
          SLABCACHE_OK);
  CHECK(mi_is_in_heap_region(ours));
  CHECK_FALSE(mi_is_in_heap_region(theirs));
  slabcache_free(theirs);
  mi_free(ours);
}

TEST_CASE("each side uses its own abseil") {
  const auto refused = slabcache::Cache::Open({.growth_factor = 0.5});
  const absl::Status status = absl::InvalidArgumentError(
      absl::StrCat("cache: ", refused.status().message()));
  CHECK(refused.status().code() == SLABCACHE_INVALID_ARGUMENT);
  CHECK(status.ToString().find("-f") != std::string::npos);
}

}  // namespace
