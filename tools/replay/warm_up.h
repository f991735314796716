// A recording of a cache that was already warm is replayed on caches that start
// empty. So its first half only warms them, and the second gives the hit ratio.
#ifndef SLABCACHE_TOOLS_REPLAY_WARM_UP_H_
#define SLABCACHE_TOOLS_REPLAY_WARM_UP_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace slabcache::tools::replay {

// A replay's counts so far.
struct Counts {
  Counts operator-(const Counts& earlier) const {
    return {reads - earlier.reads, hits - earlier.hits,
            uncertain_hits - earlier.uncertain_hits,
            uncertain_misses - earlier.uncertain_misses};
  }

  int64_t reads = 0;
  int64_t hits = 0;
  // The hits and misses that may have gone the other way in a real cache.
  int64_t uncertain_hits = 0;
  int64_t uncertain_misses = 0;
};

// Finds the middle of a trace whose length is not known, in bounded memory.
class WarmUp {
 public:
  // Call at regular intervals.
  void Add(const Counts& checkpoint) {
    if (steps_++ % stride_ != 0) return;
    checkpoints_.push_back(checkpoint);
    if (checkpoints_.size() < kMostCheckpoints) return;
    for (size_t i = 0; i < kMostCheckpoints / 2; ++i)
      checkpoints_[i] = checkpoints_[2 * i];
    checkpoints_.resize(kMostCheckpoints / 2);
    stride_ *= 2;
  }

  // The counts when the warm-up ended, in a trace with `reads` in all.
  Counts End(int64_t reads) const {
    const auto found = std::find_if(
        checkpoints_.rbegin(), checkpoints_.rend(),
        [reads](const Counts& point) { return point.reads <= reads / 2; });
    return found != checkpoints_.rend() ? *found : Counts();
  }

 private:
  static constexpr size_t kMostCheckpoints = 1024;

  std::vector<Counts> checkpoints_;
  uint64_t steps_ = 0;
  uint64_t stride_ = 1;
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_WARM_UP_H_
