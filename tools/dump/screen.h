// Where text for people goes.
#ifndef SLABCACHE_TOOLS_DUMP_SCREEN_H_
#define SLABCACHE_TOOLS_DUMP_SCREEN_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "tools/common/output.h"
#include "tools/dump/survey.h"

namespace slabcache::tools::dump {

// Anything but a terminal gets no escape sequences.
class Screen {
 public:
  explicit Screen(const Output& output);

  size_t lines() const { return lines_; }
  bool has_color() const { return has_color_; }

  std::string Bold(std::string_view text) const { return Style("1", text); }
  std::string Paint(Use use, std::string_view text) const;
  // What goes between two frames of --watch.
  std::string_view Refresh() const;

 private:
  std::string Style(std::string_view code, std::string_view text) const;

  size_t lines_ = 40;
  bool is_capable_ = false;
  bool has_color_ = false;
};

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_SCREEN_H_
