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
struct Checkpoint {
  int64_t reads = 0;
  int64_t hits = 0;
  bool is_full = false;
};

// Finds the middle of a trace whose length is not known, in bounded memory.
class WarmUp {
 public:
  // Call at even steps.
  void Add(const Checkpoint& checkpoint) {
    if (steps_++ % stride_ != 0) return;
    checkpoints_.push_back(checkpoint);
    if (checkpoints_.size() < kMost) return;
    for (size_t i = 0; i < kMost / 2; ++i)
      checkpoints_[i] = checkpoints_[2 * i];
    checkpoints_.resize(kMost / 2);
    stride_ *= 2;
  }

  // The last one in the first half of so many reads.
  Checkpoint End(int64_t reads) const {
    const auto found = std::find_if(
        checkpoints_.rbegin(), checkpoints_.rend(),
        [reads](const Checkpoint& point) { return point.reads <= reads / 2; });
    return found != checkpoints_.rend() ? *found : Checkpoint();
  }

 private:
  static constexpr size_t kMost = 1024;

  std::vector<Checkpoint> checkpoints_;
  uint64_t steps_ = 0;
  uint64_t stride_ = 1;
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_WARM_UP_H_
