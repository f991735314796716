#include "tools/common/escape.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"

namespace slabcache::tools {

std::string EscapeForTerminal(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  // Byte by byte, since CHexEscape() would also escape quotes, and any hex
  // digit that follows an escape.
  for (const char& byte : bytes) {
    if (absl::ascii_isprint(byte) && byte != '\\') {
      text += byte;
    } else {
      text += absl::CHexEscape({&byte, 1});
    }
  }
  return text;
}

std::string_view HintIfPasted(std::string_view key) {
  return key.find_first_of("*\\") == std::string_view::npos
             ? ""
             : "; there are no wildcards or escapes, but see --hex";
}

std::string EscapeForMarkup(std::string_view text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"},
                                    {"<", "&lt;"},
                                    {">", "&gt;"},
                                    {"\"", "&quot;"},
                                    {"'", "&#39;"}});
}

}  // namespace slabcache::tools
