#include "tools/dump/screen.h"

#include "absl/strings/str_cat.h"

namespace slabcache::tools::dump {

std::string Screen::Paint(Use use, std::string_view text) const {
  constexpr std::string_view kColors[kUseCount] = {"32", "36", "33", "34",
                                                   "31", "35", "37", "90"};
  return Style(kColors[use], text);
}

std::string Screen::Style(std::string_view code, std::string_view text) const {
  return has_color() ? absl::StrCat("\x1b[", code, "m", text, "\x1b[0m")
                     : std::string(text);
}

}  // namespace slabcache::tools::dump
