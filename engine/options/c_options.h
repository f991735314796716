// Reads the options struct of slabcache_open_with_options().
#ifndef SLABCACHE_ENGINE_OPTIONS_C_OPTIONS_H_
#define SLABCACHE_ENGINE_OPTIONS_C_OPTIONS_H_

#include "absl/status/statusor.h"
#include "slabcache/options.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Leaves out each option that is 0. Whether the values suit each other is
// decided when a cache is opened.
absl::StatusOr<Options> FromCOptions(const slabcache_options& given);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPTIONS_C_OPTIONS_H_
