#ifndef SLABCACHE_TOOLS_SHELL_SHELL_H_
#define SLABCACHE_TOOLS_SHELL_SHELL_H_

#include "tools/common/command.h"

namespace slabcache::tools::shell {

Action DeclareShell(CLI::App& command);

}  // namespace slabcache::tools::shell

#endif  // SLABCACHE_TOOLS_SHELL_SHELL_H_
