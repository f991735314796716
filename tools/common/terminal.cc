#include "tools/common/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

namespace slabcache::tools {
namespace {

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Terminal Terminal::Of(const Output& output) {
  if (!output.is_terminal()) return {};
  winsize window = {};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  const bool takes_escapes = Environment("TERM") != "dumb";
  return {.lines = window.ws_row != 0 ? window.ws_row : 24U,
          .columns = window.ws_col != 0 ? window.ws_col : 80U,
          .takes_escapes = takes_escapes,
          .has_color = takes_escapes && Environment("NO_COLOR").empty()};
}

}  // namespace slabcache::tools
