// Keys and values are arbitrary bytes. These keep them inert where they show.
#ifndef SLABCACHE_TOOLS_COMMON_ESCAPE_H_
#define SLABCACHE_TOOLS_COMMON_ESCAPE_H_

#include <string>
#include <string_view>

namespace slabcache::tools {

// Printable ASCII, one column a byte, from which the bytes can be recovered:
// all else becomes \n, \r, \t or \xNN, and a backslash is doubled.
std::string EscapeForTerminal(std::string_view bytes);

// What to add to the message that a key or prefix matched nothing. It is empty
// unless an escape or a group's `*` suggests that it came from our output.
std::string_view HintIfPasted(std::string_view key);

// For the text or a quoted attribute of HTML or SVG. Bytes that may not be text
// go through EscapeForTerminal() first.
std::string EscapeForMarkup(std::string_view text);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_ESCAPE_H_
