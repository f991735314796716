#ifndef SLABCACHE_TOOLS_REPLAY_PLAYER_H_
#define SLABCACHE_TOOLS_REPLAY_PLAYER_H_

#include <algorithm>
#include <chrono>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "slabcache/cache.h"
#include "tools/common/counts.h"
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
  // If so, the hits are what `reads` would give at the second half's hit ratio.
  bool was_warmed_up = false;
  // A real cache may have had this many fewer hits, or more, since a recording
  // shows neither the items' tags nor what was cached before it began, and may
  // have lost events.
  uint64_t uncertain_hits = 0;
  uint64_t uncertain_misses = 0;

  double hit_ratio() const { return Share(hits, reads); }
  double least_hit_ratio() const { return Share(hits - uncertain_hits, reads); }
  double greatest_hit_ratio() const {
    return Share(hits + uncertain_misses, reads);
  }
  // Whether hit_ratio() may be out by more than a point, so that it needs its
  // range beside it.
  bool is_uncertain() const {
    return std::max(uncertain_hits, uncertain_misses) > reads / 100;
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
  // `lost_share` is the share of its events that the trace lacks.
  Score score(double lost_share) const;

 private:
  struct TraceClock final : Clock {
    Duration Now() noexcept override { return time; }
    Duration time = {};
  };

  // How this cache differs from a real one of its size, which would have held
  // items when the recording began.
  enum class Stage {
    kFilling,   // It has room, where the real one has earlier items.
    kSettling,  // It is full, but the real one may still protect earlier items.
    kWarm,
  };

  Player(std::unique_ptr<TraceClock> clock, Cache cache, bool fill);

  void AdvanceStage();
  bool MayHaveKeptEvictedItems() const;
  Counts counts() const;
  Status PlayOne(const Request& request);
  // The request counts `weight` times in the score.
  Status Perform(const Request& request, std::string_view key, uint64_t weight);
  Status ReadOrFill(const Request& request, std::string_view key,
                    uint64_t weight);
  Status Add(std::string_view key, std::string_view value, Duration ttl);
  Status Read(std::string_view key, uint64_t weight);
  std::string_view CloneKey(std::string_view key, uint64_t number);
  std::string_view Value(uint64_t size);

  std::unique_ptr<TraceClock> clock_;  // Outlives the cache, and never moves.
  Cache cache_;
  bool fill_;
  bool has_guessed_ = false;
  uint64_t largest_value_;
  std::string filler_;
  std::string read_buffer_;
  std::string cloned_key_;
  Score score_;  // Without the reads, which are in counts_.
  Counts counts_;
  int64_t hits_correction_ = 0;

  // These are only for a recording of a cache that was not empty.
  std::optional<WarmUp> warm_up_;
  uint64_t rows_ = 0;
  int64_t earlier_reads_ = 0;  // Of items that may predate the recording.
  Stage stage_ = Stage::kWarm;
  // Against the recorded cache. Caches with different policies are unordered,
  // since neither need hold what the other does.
  std::partial_ordering size_order_ = std::partial_ordering::unordered;
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_PLAYER_H_
