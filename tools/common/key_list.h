// A column of keys may have a header, and above that a title of several words.
#ifndef SLABCACHE_TOOLS_COMMON_KEY_LIST_H_
#define SLABCACHE_TOOLS_COMMON_KEY_LIST_H_

#include <algorithm>
#include <string_view>

#include "absl/strings/match.h"

namespace slabcache::tools {

inline bool MayBeTitle(std::string_view line) {
  return absl::StrContains(line, ' ');
}

inline bool IsKeyHeader(std::string_view line) {
  constexpr std::string_view kHeaders[] = {"key", "keys", "\"key\"", "id",
                                           "cache_key"};
  return std::ranges::any_of(kHeaders, [line](std::string_view header) {
    return absl::EqualsIgnoreCase(line, header);
  });
}

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_KEY_LIST_H_
