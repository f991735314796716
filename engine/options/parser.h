// The one parser of option text, for the C API, the bindings and the command.
#ifndef SLABCACHE_ENGINE_OPTIONS_PARSER_H_
#define SLABCACHE_ENGINE_OPTIONS_PARSER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "slabcache/options.h"

namespace CLI {
class App;
}

namespace slabcache::internal {

// Reads "64", "512k" or "1.5GiB". A bare number counts in `default_unit` bytes.
absl::StatusOr<uint64_t> ParseSize(std::string_view text,
                                   uint64_t default_unit);

// Declares the cache's options on a command line; parsing it fills `options`.
void AddCacheOptions(CLI::App& app, Options& options);

// Checks the spelling only. Whether the values suit each other is decided when
// a cache is opened.
absl::StatusOr<Options> ParseOptions(const std::string& text);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPTIONS_PARSER_H_
