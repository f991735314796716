// CAS tokens. Writer slots take them in blocks from the header's ceiling, and
// no token may be issued twice.
#ifndef SLABCACHE_ENGINE_WRITE_TOKENS_H_
#define SLABCACHE_ENGINE_WRITE_TOKENS_H_

#include <cstdint>

#include "engine/format/header.h"

namespace slabcache::internal {

inline constexpr uint64_t kTokensPerBlock = 1024;

// The header is written to disk each time the ceiling passes a multiple of
// this, which is at most every few minutes. So after a power loss the true
// ceiling was less than twice this above the one on disk.
inline constexpr uint64_t kTokensPerSync = uint64_t{1} << 36;

// At this ceiling a recovery renumbers the items from 1. It takes over ten
// years at 100 million writes a second.
inline constexpr uint64_t kLastTokenCeiling =
    (uint64_t{1} << kCasBits) - 4 * kTokensPerSync;

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_TOKENS_H_
