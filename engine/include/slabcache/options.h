#ifndef SLABCACHE_OPTIONS_H_
#define SLABCACHE_OPTIONS_H_

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

#include "slabcache/slabcache.h"

namespace slabcache {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;

// Cache files store these numbers.
enum class Eviction : uint32_t {
  kSegmented = 0,  // Scan-resistant LRU whose hits take no lock.
  kLru = 1,        // Least recently used first, as in memcached.
  kNone = 2,       // Refuse a write rather than evict a live item.
};

inline const char* EvictionName(Eviction eviction) {
  switch (eviction) {
    case Eviction::kSegmented:
      return "segmented";
    case Eviction::kLru:
      return "lru";
    case Eviction::kNone:
      return "none";
  }
  return "unknown";
}

// To and from the SLABCACHE_EVICTION_ constants of the C structs. Those start
// at 1, since 0 leaves an option out.
constexpr uint64_t ToCEviction(Eviction eviction) {
  return SLABCACHE_EVICTION_SEGMENTED + static_cast<uint64_t>(eviction);
}
constexpr Eviction FromCEviction(uint64_t eviction) {
  return static_cast<Eviction>(eviction - SLABCACHE_EVICTION_SEGMENTED);
}

// An option left out is the file's, or the default. Sizes are in bytes.
struct Options {
  std::optional<uint64_t> memory_limit = {};    // -m: all the cache's memory.
  std::optional<double> growth_factor = {};     // -f: between chunk sizes.
  std::optional<uint64_t> min_chunk_size = {};  // -n: header included.
  std::optional<uint64_t> page_size = {};       // --page-size
  std::optional<uint64_t> max_value_size = {};  // -I
  std::optional<Eviction> eviction = {};        // --eviction, -M
  // --allow-other-users: accept a file that another user owns or can write,
  // and create one that the group can write.
  bool allow_other_users = false;

  // The same options as slabcache_open() takes them.
  std::string ToString() const {
    std::string text;
    auto add = [&text](const char* name, auto value, const char* unit) {
      if (!value) return;
      char digits[32];
      char* end = std::to_chars(digits, digits + sizeof digits, *value).ptr;
      text.append(name).append(digits, end).append(unit).append(" ");
    };
    add("-m ", memory_limit, "b");
    add("-f ", growth_factor, "");
    add("-n ", min_chunk_size, "");
    add("--page-size ", page_size, "");
    add("-I ", max_value_size, "");
    if (allow_other_users) text.append("--allow-other-users ");
    if (eviction) text.append("--eviction=").append(EvictionName(*eviction));
    return text;
  }
};

}  // namespace slabcache

#endif  // SLABCACHE_OPTIONS_H_
