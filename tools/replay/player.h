#ifndef SLABCACHE_TOOLS_REPLAY_PLAYER_H_
#define SLABCACHE_TOOLS_REPLAY_PLAYER_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "slabcache/cache.h"
#include "tools/replay/request.h"

namespace slabcache::tools::replay {

// How one cache fared on a trace.
struct Score {
  uint64_t memory_limit = 0;
  Eviction eviction = Eviction::kSegmented;
  uint64_t requests = 0;
  uint64_t reads = 0;
  uint64_t hits = 0;
  uint64_t refused = 0;  // Writes too large, or with no room under -M.
  uint64_t evictions = 0;
  uint64_t items = 0;
  std::chrono::duration<double> elapsed = {};  // Within the cache's calls.

  double hit_ratio() const {
    return reads == 0 ? 0
                      : static_cast<double>(hits) / static_cast<double>(reads);
  }
  double requests_per_second() const {
    return elapsed.count() == 0
               ? 0
               : static_cast<double>(requests) / elapsed.count();
  }
};

// Runs requests through a private cache whose clock is the trace's.
class Player {
 public:
  // Without `fill`, only the trace's own writes store anything.
  static Result<Player> Open(const Options& options, bool fill);

  Status Play(std::span<const Request> requests);
  Score score() const;

 private:
  struct TraceClock final : Clock {
    Duration Now() noexcept override { return time; }
    Duration time = {};
  };

  Player(std::unique_ptr<TraceClock> clock, Cache cache, bool fill);

  Status PlayOne(const Request& request);
  // It counts `weight` times in the score.
  Status Perform(const Request& request, std::string_view key, uint64_t weight);
  Status Add(std::string_view key, std::string_view value, Duration ttl);
  Status Read(std::string_view key, uint64_t weight);
  std::string_view TwinOf(std::string_view key, uint64_t number);
  std::string_view Value(uint64_t size);

  std::unique_ptr<TraceClock> clock_;  // Outlives the cache, and never moves.
  Cache cache_;
  bool fill_;
  bool is_full_ = false;  // As of the last batch.
  bool has_guessed_ = false;
  uint64_t largest_value_;
  std::string filler_;
  std::string read_buffer_;
  std::string twin_;
  Score score_;
  int64_t hits_correction_ = 0;
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_PLAYER_H_
