// Arithmetic on counts of events.
#ifndef SLABCACHE_TOOLS_COMMON_COUNTS_H_
#define SLABCACHE_TOOLS_COMMON_COUNTS_H_

#include <cstdint>

namespace slabcache::tools {

// A share of nothing is 0.
inline double Share(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0
                    : static_cast<double>(part) / static_cast<double>(whole);
}

// How far a counter rose between two readings. One that fell was reset.
inline uint64_t Increase(uint64_t earlier, uint64_t later) {
  return later >= earlier ? later - earlier : later;
}

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_COUNTS_H_
