#include "tools/dump/screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "absl/strings/str_cat.h"

namespace slabcache::tools::dump {
namespace {

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Screen::Screen(const Output& output) {
  if (!output.is_terminal()) return;
  winsize window = {};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  lines_ = window.ws_row != 0 ? window.ws_row : 24;
  is_capable_ = Environment("TERM") != "dumb";
  has_color_ = is_capable_ && Environment("NO_COLOR").empty();
}

std::string Screen::Paint(Use use, std::string_view text) const {
  constexpr std::string_view kColors[kUseCount] = {"32", "36", "33", "34",
                                                   "31", "35", "37", "90"};
  return Style(kColors[use], text);
}

std::string_view Screen::Refresh() const {
  return is_capable_ ? "\x1b[H\x1b[2J" : "\n";
}

std::string Screen::Style(std::string_view code, std::string_view text) const {
  return has_color_ ? absl::StrCat("\x1b[", code, "m", text, "\x1b[0m")
                    : std::string(text);
}

}  // namespace slabcache::tools::dump
