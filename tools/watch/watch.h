// The subcommands that listen to a cache while others use it.
#ifndef SLABCACHE_TOOLS_WATCH_WATCH_H_
#define SLABCACHE_TOOLS_WATCH_WATCH_H_

#include "tools/common/command.h"

namespace slabcache::tools::watch {

Action DeclareTop(CLI::App& command);
Action DeclareRecord(CLI::App& command);

}  // namespace slabcache::tools::watch

#endif  // SLABCACHE_TOOLS_WATCH_WATCH_H_
