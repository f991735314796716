// Reads the option text of slabcache_open(), which is written as a command line
// is: "-m 512 -f1.25 --eviction='lru'".
#ifndef SLABCACHE_ENGINE_OPTIONS_PARSER_H_
#define SLABCACHE_ENGINE_OPTIONS_PARSER_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "slabcache/options.h"

namespace slabcache::internal {

// Checks the spelling only. Whether the values suit each other is decided when
// a cache is opened.
absl::StatusOr<Options> ParseOptions(std::string_view text);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPTIONS_PARSER_H_
