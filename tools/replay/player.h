#ifndef SLABCACHE_TOOLS_REPLAY_PLAYER_H_
#define SLABCACHE_TOOLS_REPLAY_PLAYER_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "slabcache/cache.h"
#include "tools/replay/request.h"
#include "tools/replay/warm_up.h"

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
  // If so, `hits` is what `reads` would give at the second half's hit ratio.
  bool was_warmed_up = false;
  bool was_full_after_warm_up = false;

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

  Checkpoint counts() const;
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
  bool has_guessed_ = false;
  uint64_t largest_value_;
  std::string filler_;
  std::string read_buffer_;
  std::string twin_;
  Score score_;
  int64_t hits_correction_ = 0;

  // These are only for a recording of a cache that was not empty.
  std::optional<WarmUp> warm_up_;
  uint64_t rows_ = 0;
  uint64_t earlier_reads_ = 0;
  bool is_full_ = false;
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_PLAYER_H_
