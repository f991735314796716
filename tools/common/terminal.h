#ifndef SLABCACHE_TOOLS_COMMON_TERMINAL_H_
#define SLABCACHE_TOOLS_COMMON_TERMINAL_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tools/common/output.h"

namespace slabcache::tools {

// What the standard output can show. Anything but a terminal has the defaults.
struct Terminal {
  static Terminal Of(const Output& output);

  // What goes between two frames of a view that refreshes.
  std::string_view Refresh() const {
    return takes_escapes ? "\x1b[H\x1b[2J" : "\n";
  }

  size_t lines = 40;
  size_t columns = SIZE_MAX;
  bool takes_escapes = false;
  bool has_color = false;
};

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_TERMINAL_H_
