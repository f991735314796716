// The arguments that several of these subcommands take.
#ifndef SLABCACHE_TOOLS_MANAGE_ARGUMENTS_H_
#define SLABCACHE_TOOLS_MANAGE_ARGUMENTS_H_

#include <memory>
#include <string>

#include "engine/status_macros.h"
#include "slabcache/cache.h"
#include "tools/common/cache_file.h"
#include "tools/common/command.h"

namespace slabcache::tools::manage {

struct FileArguments {
  std::string path;
  Options options;
};

void DeclareFile(CLI::App& command, FileArguments& arguments);

// Takes seconds, or a time with units such as 1h30m.
void DeclarePeriod(CLI::App& command, const char* name, Period& period,
                   const char* help);

// The action that opens the file, and then calls run(arguments, cache, output).
template <typename Arguments, typename Run>
Action OnFile(std::shared_ptr<Arguments> arguments, Run run) {
  return [arguments, run](Output& output) -> absl::Status {
    SLABCACHE_ASSIGN_OR_RETURN(
        Cache cache,
        OpenExisting(arguments->path, arguments->options.allow_other_users));
    return run(*arguments, cache, output);
  };
}

}  // namespace slabcache::tools::manage

#endif  // SLABCACHE_TOOLS_MANAGE_ARGUMENTS_H_
