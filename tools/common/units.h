// Quantities as people read them.
#ifndef SLABCACHE_TOOLS_COMMON_UNITS_H_
#define SLABCACHE_TOOLS_COMMON_UNITS_H_

#include <chrono>
#include <cstdint>
#include <string>

namespace slabcache::tools {

// "512 B", "1.5 KiB", "64 MiB": at least three figures, less trailing zeros.
std::string FormatBytes(uint64_t bytes);

// "1,234,567"
std::string FormatCount(uint64_t count);

// 0.256 is "25.6%".
std::string FormatPercent(double share, int decimals = 1);

// "250 ms", "1.5 s", "12 min", "3.25 h", "30 d"
std::string FormatDuration(std::chrono::duration<double> duration);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_UNITS_H_
