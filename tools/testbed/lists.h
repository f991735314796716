// Node lists and keys to route. The hosts are hashed, never contacted.
#ifndef SLABCACHE_TOOLS_TESTBED_LISTS_H_
#define SLABCACHE_TOOLS_TESTBED_LISTS_H_

#include <string>
#include <vector>

namespace slabcache::testing {

// cache1.example, cache2.example, ..., each followed by `suffix`.
inline std::vector<std::string> Hosts(int count,
                                      const std::string& suffix = "") {
  std::vector<std::string> hosts;
  for (int i = 1; i <= count; ++i) {
    hosts.push_back("cache" + std::to_string(i) + ".example" + suffix);
  }
  return hosts;
}

// key0, key1, ...
inline std::vector<std::string> Keys(int count) {
  std::vector<std::string> keys;
  for (int i = 0; i < count; ++i) keys.push_back("key" + std::to_string(i));
  return keys;
}

}  // namespace slabcache::testing

#endif  // SLABCACHE_TOOLS_TESTBED_LISTS_H_
