#ifndef SLABCACHE_TOOLS_BENCH_REQUIRE_H_
#define SLABCACHE_TOOLS_BENCH_REQUIRE_H_

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "slabcache/slabcache.h"

namespace slabcache::tools {

// Ends the run, from any thread: no figure may come from work that went wrong.
[[noreturn, gnu::cold]] inline void Fail(std::string_view reason) {
  std::fflush(stdout);
  std::fprintf(stderr, "bench: %.*s\n", static_cast<int>(reason.size()),
               reason.data());
  std::_Exit(EXIT_FAILURE);
}

inline void Require(bool condition, const char* reason) {
  if (!condition) Fail(reason);
}

inline void RequireOk(slabcache_status status) {
  if (status != SLABCACHE_OK) Fail(slabcache_message(status));
}

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_REQUIRE_H_
