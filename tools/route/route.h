#ifndef SLABCACHE_TOOLS_ROUTE_ROUTE_H_
#define SLABCACHE_TOOLS_ROUTE_ROUTE_H_

#include "tools/common/command.h"

namespace slabcache::tools::route {

// `slabcache route`: maps keys to nodes, and shows what a change would do.
Action DeclareRoute(CLI::App& command);

}  // namespace slabcache::tools::route

#endif  // SLABCACHE_TOOLS_ROUTE_ROUTE_H_
