#ifndef SLABCACHE_TOOLS_REPLAY_REQUEST_H_
#define SLABCACHE_TOOLS_REPLAY_REQUEST_H_

#include <cstdint>
#include <string_view>

#include "slabcache/cache.h"

namespace slabcache::tools::replay {

enum class Operation : uint8_t {
  kGet,
  kGetOrSet,  // Cache-aside: a miss stores the value.
  kSet,
  kAdd,
  kReplace,
  kAppend,
  kPrepend,
  kDelete,
  kIncrement,
  kDecrement,
  kTouch,
  // A get that hit an item from before the trace began. Until a cache is full,
  // it may lack that item only because it started empty.
  kGetEarlierItem,
  // A get that missed a key which the trace has not shown before. The traced
  // cache may have evicted it before the trace began.
  kGetMaybeEvicted,
  // A get that missed after some tag was invalidated. The trace does not say
  // whether the key had that tag.
  kGetMaybeInvalidated,
  kFill,  // The set that followed a miss, which a cache that hit would not get.
  // The rest are about no one item.
  kFlush,
  // These correct a sample's count of hits by the request's weight.
  kMoreHits,
  kFewerHits,
  kEarlierItems,  // The traced cache was not empty at the start.
  // The traced cache's policy is in `key`, and its limit in `weight`.
  kSettings,
};

// One line or record of a trace.
struct Request {
  std::string_view key;
  uint64_t value_size = 0;
  Operation operation = Operation::kGetOrSet;
  Duration time = {};
  Duration ttl = kForever;
  uint64_t count = 1;   // How many times in a row it was made.
  uint64_t weight = 1;  // How many keys its key stands for, in a sample.
  // The trace does not say whether this get hit. If it did not, the trace's
  // own add may follow, and must then replace what a miss has stored.
  bool fill_is_guess = false;

  bool has_key() const { return operation < Operation::kFlush; }
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_REQUEST_H_
