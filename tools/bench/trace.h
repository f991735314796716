// Access traces, and what a textbook LRU cache misses on them.
#ifndef SLABCACHE_TOOLS_BENCH_TRACE_H_
#define SLABCACHE_TOOLS_BENCH_TRACE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace slabcache::tools {

// Requests for keys numbered from 0, in order of first use.
struct Trace {
  std::vector<uint32_t> requests;
  uint32_t keys = 0;
};

// A trace in which each key has a value of its own size.
struct SizedTrace : Trace {
  static constexpr size_t kKeySize = 12;
  // What the reference LRU charges for an item's key and header.
  static constexpr size_t kItemOverhead = 40;

  std::vector<uint32_t> value_sizes;  // By key.

  uint64_t Charge(uint32_t key) const {
    return kItemOverhead + value_sizes[key];
  }
  // The memory in which the reference LRU would hold every key.
  uint64_t TotalCharge() const;
};

struct Misses {
  uint64_t requests = 0;
  uint64_t bytes = 0;  // Of values.

  void Add(uint32_t value_size) {
    ++requests;
    bytes += value_size;
  }
};

// Reads one key per line, and skips empty lines.
Trace ReadTrace(const std::string& path);
// The same for lines of "KEY,VALUE SIZE". A key keeps its first size.
SizedTrace ReadSizedTrace(const std::string& path);

// The misses of a textbook LRU cache of `capacity` items, filled on each miss.
uint64_t LruMisses(const Trace& trace, uint64_t capacity);
// The same for a cache whose items' charges add up to at most `limit` bytes.
Misses ByteBoundedLruMisses(const SizedTrace& trace, uint64_t limit);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_TRACE_H_
