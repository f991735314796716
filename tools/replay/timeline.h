#ifndef SLABCACHE_TOOLS_REPLAY_TIMELINE_H_
#define SLABCACHE_TOOLS_REPLAY_TIMELINE_H_

#include <cstdint>
#include <optional>
#include <span>

#include "absl/status/status.h"
#include "tools/replay/request.h"

namespace slabcache::tools::replay {

// Follows a trace's times. A cache's clock cannot go back, so in a trace that
// is not sorted it would stand still, and nothing would expire.
class Timeline {
 public:
  // Fails once many requests are behind the clock by enough to change what
  // expires.
  absl::Status Add(std::span<const Request> batch);

  Duration span() const { return latest_ - first_.value_or(latest_); }

 private:
  std::optional<Duration> first_;
  Duration latest_ = {};
  Duration ttl_ = kForever;  // The latest that was not kForever.
  uint64_t requests_ = 0;
  uint64_t late_requests_ = 0;
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_TIMELINE_H_
