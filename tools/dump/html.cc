#include "tools/dump/html.h"

#include "absl/strings/str_replace.h"
#include "tools/dump/json.h"
#include "tools/dump/page_files.h"

namespace slabcache::tools::dump {

std::string HtmlPage(const Report& report) {
  // With no "<", nothing in the data can end its element.
  const std::string data =
      absl::StrReplaceAll(DrawingJson(report), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(kPageMarkup, {{"/*STYLE*/", kPageStyle},
                                           {"/*DATA*/", data},
                                           {"/*SCRIPT*/", kPageScript}});
}

}  // namespace slabcache::tools::dump
