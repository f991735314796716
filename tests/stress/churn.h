// Background writes that keep a 1 MiB cache evicting, moving pages and resizing
// its index: floods of tiny values and of large ones, by turns.
#ifndef SLABCACHE_TESTS_STRESS_CHURN_H_
#define SLABCACHE_TESTS_STRESS_CHURN_H_

#include <atomic>
#include <cstdint>
#include <string>

#include "slabcache/cache.h"

namespace slabcache::testing {

// Threads may share one, and so may processes if it is in shared memory.
class Churn {
 public:
  static constexpr uint64_t kCycle = 6000;

  void Step(Cache& cache) {
    const uint64_t step = steps_++;
    const uint64_t position = step % kCycle;
    const size_t size = position < kTiny ? 8 : 500 << (step / kCycle % 3);
    cache.Set(KeyOf(position), std::string(size, 'x'));
    // A -M cache makes room only if items go. They go from all over each page.
    const uint64_t deletes = position < kTiny ? 1 : kTiny / (kCycle - kTiny);
    for (uint64_t i = 0; i < deletes; ++i) {
      const uint64_t scattered = (position * deletes + i) * 7919;
      cache.Delete(KeyOf(position < kTiny ? kTiny + scattered % (8 * kCycle)
                                          : scattered % kTiny));
    }
    if (step % 500 == 0) NoteBuckets(*cache.Stat("hash_buckets"));
  }

  // Whether the cache has been seen to do all that this is meant to cause.
  bool HasCovered(const Cache& cache) const {
    return grew_ && shrank_ && *cache.Stat("slabs_moved") > 0 &&
           *cache.Stat("slab_reassign_rescues") > 0 &&
           *cache.Stat("evictions") + *cache.Stat("store_no_memory") > 0;
  }

 private:
  static constexpr uint64_t kTiny = 4000;

  static std::string KeyOf(uint64_t number) {
    return "churn" + std::to_string(number);
  }
  void NoteBuckets(uint64_t buckets) {
    const uint64_t before = buckets_.exchange(buckets);
    if (before != 0 && buckets > before) grew_ = true;
    if (buckets < before) shrank_ = true;
  }

  std::atomic<uint64_t> steps_ = 0;
  std::atomic<uint64_t> buckets_ = 0;
  std::atomic<bool> grew_ = false;
  std::atomic<bool> shrank_ = false;
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_STRESS_CHURN_H_
