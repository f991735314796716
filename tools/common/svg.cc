#include "tools/common/svg.h"

#include "absl/strings/str_format.h"
#include "tools/common/escape.h"

namespace slabcache::tools {

std::string SvgText(double x, double y, std::string_view attributes,
                    std::string_view text) {
  return absl::StrFormat("<text x='%.1f' y='%.1f' %s>%s</text>\n", x, y,
                         attributes, EscapeForMarkup(text));
}

std::string SvgImage(double width, double height, std::string_view title,
                     std::string_view body) {
  return absl::StrFormat(
      "<svg xmlns='http://www.w3.org/2000/svg' width='%1$g' height='%2$g' "
      "viewBox='0 0 %1$g %2$g' role='img' font-family='system-ui, sans-serif' "
      "font-size='12' fill='#57606a'>\n<title>%3$s</title>\n"
      "<rect width='100%%' height='100%%' rx='8' fill='#fff'/>\n%4$s</svg>\n",
      width, height, EscapeForMarkup(title), body);
}

}  // namespace slabcache::tools
