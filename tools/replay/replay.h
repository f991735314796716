#ifndef SLABCACHE_TOOLS_REPLAY_REPLAY_H_
#define SLABCACHE_TOOLS_REPLAY_REPLAY_H_

#include "tools/common/command.h"

namespace slabcache::tools::replay {

Action DeclareReplay(CLI::App& command);

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_REPLAY_H_
