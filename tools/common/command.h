// What a subcommand gives to main(). Each has one function,
//
//   Action DeclareName(CLI::App& command);
//
// which declares its arguments and returns what to run once they are parsed.
// The action owns the variables that parsing fills.
#ifndef SLABCACHE_TOOLS_COMMON_COMMAND_H_
#define SLABCACHE_TOOLS_COMMON_COMMAND_H_

#include <functional>

#include "absl/status/status.h"
#include "slabcache/status.h"
#include "tools/common/output.h"

namespace CLI {
class App;
}

namespace slabcache::tools {

// main() flushes the output and reports a failed write. It prints an error's
// message as one escaped line, so a message may quote users' bytes as they are.
using Action = std::function<absl::Status(Output& output)>;

// The library's status as an action's.
inline absl::Status ToStatus(const Status& status) {
  return status.ok() ? absl::OkStatus() : absl::UnknownError(status.message());
}

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_COMMAND_H_
