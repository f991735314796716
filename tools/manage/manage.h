// The subcommands that do one thing to a cache file that exists.
#ifndef SLABCACHE_TOOLS_MANAGE_MANAGE_H_
#define SLABCACHE_TOOLS_MANAGE_MANAGE_H_

#include "tools/common/command.h"

namespace slabcache::tools::manage {

// In items.cc.
Action DeclareGet(CLI::App& command);
Action DeclareSet(CLI::App& command);
Action DeclareDelete(CLI::App& command);

// In whole_cache.cc.
Action DeclareStats(CLI::App& command);
Action DeclareFlush(CLI::App& command);
Action DeclareSnapshot(CLI::App& command);
Action DeclareResize(CLI::App& command);

}  // namespace slabcache::tools::manage

#endif  // SLABCACHE_TOOLS_MANAGE_MANAGE_H_
