// Where text for people goes.
#ifndef SLABCACHE_TOOLS_DUMP_SCREEN_H_
#define SLABCACHE_TOOLS_DUMP_SCREEN_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "tools/common/output.h"
#include "tools/common/terminal.h"
#include "tools/dump/survey.h"

namespace slabcache::tools::dump {

// Anything but a terminal gets no escape sequences.
class Screen {
 public:
  explicit Screen(const Output& output) : terminal_(Terminal::Of(output)) {}

  size_t lines() const { return terminal_.lines; }
  bool has_color() const { return terminal_.has_color; }

  std::string Bold(std::string_view text) const { return Style("1", text); }
  std::string Paint(Use use, std::string_view text) const;
  std::string_view Refresh() const { return terminal_.Refresh(); }

 private:
  std::string Style(std::string_view code, std::string_view text) const;

  Terminal terminal_;
};

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_SCREEN_H_
