#ifndef SLABCACHE_TOOLS_BENCH_TRACE_H_
#define SLABCACHE_TOOLS_BENCH_TRACE_H_

#include <cstdint>
#include <string>
#include <vector>

namespace slabcache::tools {

// Requests for keys numbered from 0, in order of first use.
struct Trace {
  std::vector<uint32_t> requests;
  uint32_t keys = 0;
};

// Reads one key per line, and skips empty lines.
Trace ReadTrace(const std::string& path);

// The misses of a textbook LRU cache of `capacity` items, filled on each miss.
uint64_t LruMisses(const Trace& trace, uint64_t capacity);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_TRACE_H_
