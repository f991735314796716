// The words, numbers and data of memcached's text protocol.
#ifndef SLABCACHE_TOOLS_SHELL_SYNTAX_H_
#define SLABCACHE_TOOLS_SHELL_SYNTAX_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "slabcache/cache.h"
#include "tools/common/line_reader.h"

namespace slabcache::tools::shell {

// Only spaces separate words, and a NUL byte ends the line.
void SplitWords(std::string_view line, std::vector<std::string_view>& words);

// Decimal, with an optional sign. A tab or the like may come first, and ends
// the number wherever else it stands.
std::optional<int64_t> ParseSigned(std::string_view word);
std::optional<uint64_t> ParseUnsigned(std::string_view word);

// An expiry time is seconds from now, or past 30 days a Unix time.
std::optional<Duration> ParseExpiry(std::string_view word);

// When a TTL runs out, as a Unix time; 0 for never.
int64_t ToUnixTime(Duration ttl);

// Reads a storage command's data, and drops what the buffer has no room for.
// Data that is cut short stops the input with an error.
bool ReadData(LineReader& input, size_t size, std::span<char> buffer);

// memcached takes two more bytes and wants CRLF. LF or the end of the input
// will do here, unless the data is one byte short and has swallowed its line's
// CR.
bool ReadDataEnd(LineReader& input, std::string_view data);

}  // namespace slabcache::tools::shell

#endif  // SLABCACHE_TOOLS_SHELL_SYNTAX_H_
