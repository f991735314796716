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
};

// One line or record of a trace.
struct Request {
  std::string_view key;
  uint64_t value_size = 0;
  Operation operation = Operation::kGetOrSet;
  Duration time = {};
  Duration ttl = kForever;
  uint64_t count = 1;  // How many times in a row it was made.
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_REQUEST_H_
