#ifndef SLABCACHE_TOOLS_DUMP_DUMP_H_
#define SLABCACHE_TOOLS_DUMP_DUMP_H_

#include "tools/common/command.h"

namespace slabcache::tools::dump {

Action DeclareDump(CLI::App& command);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_DUMP_H_
