#ifndef SLABCACHE_TOOLS_SHELL_SESSION_H_
#define SLABCACHE_TOOLS_SHELL_SESSION_H_

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "slabcache/cache.h"
#include "tools/common/line_reader.h"
#include "tools/common/output.h"

namespace slabcache::tools::shell {

// Room for a get of four thousand of the longest keys. Data has no lines.
inline constexpr size_t kLongestCommand = size_t{1} << 20;

// Takes the reason for a reply that does not give one, such as ERROR.
using Explain = void (*)(std::string_view reason);

// Answers memcached's text commands until `quit` or the end of the input. A bad
// command gets memcached's reply; only broken input or output is an error.
absl::Status RunSession(Cache& cache, LineReader& input, Output& output,
                        Explain explain);

}  // namespace slabcache::tools::shell

#endif  // SLABCACHE_TOOLS_SHELL_SESSION_H_
