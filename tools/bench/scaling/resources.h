// The parts of a cache that only one thread at a time can change, and counts of
// their use. It only reads the cache's memory, so the engine runs as it ships.
#ifndef SLABCACHE_TOOLS_BENCH_SCALING_RESOURCES_H_
#define SLABCACHE_TOOLS_BENCH_SCALING_RESOURCES_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/layout/core.h"

namespace slabcache::tools {

// Notices the writes to one cache line.
class WatchedLine {
 public:
  explicit WatchedLine(const void* start);

  // Call after each request, with the number of the thread that made it.
  void Look(int thread);
  // How often it was written by another thread than its last writer.
  uint64_t transfers() const { return transfers_; }
  const char* start() const { return start_; }

 private:
  const char* start_;
  std::array<char, internal::kCacheLine> last_seen_;
  int last_writer_ = -1;
  uint64_t transfers_ = 0;
};

// Some locks that count as one, with the lines that change under them.
struct Resource {
  std::string name;
  std::vector<const internal::LockWord*> locks;
  std::vector<WatchedLine> lines;
  // With no lock, each line is a queue of its own, and only the busiest counts.
  uint64_t CountTransfers() const;
  // Requires that no lock is held.
  uint64_t CountHolds() const;
  bool IsHeld() const;
};

// All of the runtime state but the marks, and the bucket and item of one key,
// which must be present.
std::vector<Resource> FindResources(internal::Core& core,
                                    std::string_view hottest_key);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_SCALING_RESOURCES_H_
