#ifndef SLABCACHE_TOOLS_RESIZE_RESIZE_H_
#define SLABCACHE_TOOLS_RESIZE_RESIZE_H_

#include "tools/common/command.h"

namespace slabcache::tools::resize {

Action DeclareResize(CLI::App& command);

}  // namespace slabcache::tools::resize

#endif  // SLABCACHE_TOOLS_RESIZE_RESIZE_H_
