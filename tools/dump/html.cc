#include "tools/dump/html.h"

#include <string_view>

#include "absl/strings/str_replace.h"
#include "tools/dump/json.h"

namespace slabcache::tools {
namespace {

// The build wraps each file of page/ in a string literal.
constexpr std::string_view kMarkup =
#include "tools/dump/page/page.html.inc"
    ;
constexpr std::string_view kStyle =
#include "tools/dump/page/page.css.inc"
    ;
constexpr std::string_view kScript =
#include "tools/dump/page/page.js.inc"
    ;

}  // namespace

std::string HtmlPage(const Report& report, const Core& core) {
  // With no "<", nothing in the data can end its element.
  const std::string data =
      absl::StrReplaceAll(DrawingJson(report, core), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(
      kMarkup,
      {{"/*STYLE*/", kStyle}, {"/*DATA*/", data}, {"/*SCRIPT*/", kScript}});
}

}  // namespace slabcache::tools
