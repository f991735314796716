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
};

// One line of a trace.
struct Request {
  std::string_view key;
  uint64_t value_size = 0;
  Operation operation = Operation::kGetOrSet;
  Duration time = {};
  Duration ttl = kForever;
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_REQUEST_H_
