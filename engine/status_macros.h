// Early returns for absl::Status, which abseil itself does not publish.
#ifndef SLABCACHE_ENGINE_STATUS_MACROS_H_
#define SLABCACHE_ENGINE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

#define SLABCACHE_RETURN_IF_ERROR(expression)                 \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` is a declaration.
#define SLABCACHE_ASSIGN_OR_RETURN(target, expression) \
  SLABCACHE_ASSIGN_VIA(SLABCACHE_JOIN(result, __LINE__), target, expression)
#define SLABCACHE_ASSIGN_VIA(result, target, expression) \
  auto result = (expression);                            \
  if (!result.ok()) return std::move(result).status();   \
  target = *std::move(result)
#define SLABCACHE_JOIN(left, right) SLABCACHE_JOIN_EXPANDED(left, right)
#define SLABCACHE_JOIN_EXPANDED(left, right) left##right
// NOLINTEND(bugprone-macro-parentheses)

#endif  // SLABCACHE_ENGINE_STATUS_MACROS_H_
