#include "tools/bench/trace.h"

#include <list>

#include "absl/container/flat_hash_map.h"
#include "tools/bench/require.h"
#include "tools/common/line_reader.h"

namespace slabcache::tools {

Trace ReadTrace(const std::string& path) {
  Trace trace;
  absl::flat_hash_map<std::string, uint32_t> numbers;
  LineReader lines(path, SLABCACHE_MAX_KEY_SIZE);
  while (const std::optional<std::string_view> key = lines.NextTrimmed()) {
    const uint32_t next_number = numbers.size();
    trace.requests.push_back(
        numbers.try_emplace(*key, next_number).first->second);
  }
  if (!lines.status().ok()) Fail(lines.status().message());
  trace.keys = numbers.size();
  return trace;
}

uint64_t LruMisses(const Trace& trace, uint64_t capacity) {
  std::list<uint32_t> recent;
  std::vector places(trace.keys, recent.end());
  uint64_t misses = 0;
  for (const uint32_t key : trace.requests) {
    if (places[key] != recent.end()) {
      recent.splice(recent.begin(), recent, places[key]);
      continue;
    }
    ++misses;
    places[key] = recent.insert(recent.begin(), key);
    if (recent.size() > capacity) {
      places[recent.back()] = recent.end();
      recent.pop_back();
    }
  }
  return misses;
}

}  // namespace slabcache::tools
