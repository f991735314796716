#include "tools/bench/suites.h"

#include <fnmatch.h>

#include <algorithm>

namespace slabcache::tools {

bool Selection::Includes(const std::string& name) const {
  return patterns.empty() ||
         std::ranges::any_of(patterns, [&](const auto& pattern) {
           return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
         });
}

}  // namespace slabcache::tools
