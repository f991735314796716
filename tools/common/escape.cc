#include "tools/common/escape.h"

#include <charconv>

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

std::string EscapeForMarkup(std::string_view text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"},
                                    {"<", "&lt;"},
                                    {">", "&gt;"},
                                    {"\"", "&quot;"},
                                    {"'", "&#39;"}});
}

std::optional<std::string> DecodeHex(std::string_view text) {
  // The abseil of many systems has no way to refuse bad digits.
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (size_t i = 0; i < text.size(); i += 2) {
    const char* const end = text.data() + i + 2;
    unsigned char byte = 0;
    if (std::from_chars(end - 2, end, byte, 16).ptr != end) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace slabcache::tools
