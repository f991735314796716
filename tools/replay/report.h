// The scores of one trace's runs: at least one, by policy and then by limit.
#ifndef SLABCACHE_TOOLS_REPLAY_REPORT_H_
#define SLABCACHE_TOOLS_REPLAY_REPORT_H_

#include <span>
#include <string>

#include "tools/replay/player.h"

namespace slabcache::tools::replay {

std::string ScoresAsText(std::span<const Score> scores);
std::string ScoresAsJson(std::span<const Score> scores);
std::string ScoresAsSvg(std::span<const Score> scores);

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_REPORT_H_
