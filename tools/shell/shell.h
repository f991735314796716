#ifndef SLABCACHE_TOOLS_SHELL_SHELL_H_
#define SLABCACHE_TOOLS_SHELL_SHELL_H_

#include "tools/common/command.h"

namespace slabcache::tools {

Action DeclareShell(CLI::App& command);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_SHELL_SHELL_H_
