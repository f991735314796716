// The cache's options, on a subcommand's command line.
#ifndef SLABCACHE_TOOLS_COMMON_CACHE_OPTIONS_H_
#define SLABCACHE_TOOLS_COMMON_CACHE_OPTIONS_H_

#include <string_view>

#include "slabcache/options.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace slabcache::tools {

// These declare one of them, or all. Parsing the command line fills `options`.
CLI::Option* DeclareCacheOption(CLI::App& command, const char* name,
                                Options& options);
void DeclareCacheOptions(CLI::App& command, Options& options);

// Sets the option called `name`, which must exist. A bad value throws the error
// that main() reports as bad usage.
void SetCacheOption(const char* name, std::string_view value, Options& options);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_CACHE_OPTIONS_H_
