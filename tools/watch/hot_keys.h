// Counts the calls on each key and on each group of keys, in bounded memory.
#ifndef SLABCACHE_TOOLS_WATCH_HOT_KEYS_H_
#define SLABCACHE_TOOLS_WATCH_HOT_KEYS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "slabcache/listener.h"
#include "tools/keys/key_groups.h"

namespace slabcache::tools::watch {

struct Calls {
  uint64_t reads = 0;
  uint64_t hits = 0;
  uint64_t writes = 0;

  uint64_t total() const { return reads + writes; }
  Calls& operator+=(const Calls& other);
};

// Names as a terminal can show them, with the hottest first.
using Ranking = std::vector<std::pair<std::string, Calls>>;

class HotKeys {
 public:
  void Add(const CacheEvent& event);

  struct Rankings {
    Ranking keys, groups;
  };
  Rankings Finish(size_t most_keys) &&;

 private:
  using Counted = std::pair<std::string, Calls>;

  // Hottest first. It leaves the table empty.
  std::vector<Counted> TakeSorted();
  void LearnGroups(const std::vector<Counted>& sorted);
  void DropColderHalf();

  absl::flat_hash_map<std::string, Calls> keys_;
  size_t bytes_ = 0;
  // They are learned when the table first fills, or else at the end.
  std::optional<keys::KeyGroups> groups_;
  std::vector<Calls> group_calls_;  // Of the keys that have left the table.
};

}  // namespace slabcache::tools::watch

#endif  // SLABCACHE_TOOLS_WATCH_HOT_KEYS_H_
