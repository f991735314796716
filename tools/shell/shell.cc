#include "tools/shell/shell.h"

#include <memory>
#include <optional>
#include <string>

#include "CLI/CLI.hpp"
#include "slabcache/cache.h"
#include "tools/common/cache_file.h"
#include "tools/common/cache_options.h"
#include "tools/common/line_reader.h"
#include "tools/shell/session.h"

namespace slabcache::tools::shell {
namespace {

struct ShellArguments {
  Options options;
  std::optional<std::string> path;
};

absl::Status RunShell(const ShellArguments& arguments, Output& output) {
  Result<Cache> cache =
      arguments.path ? Cache::OpenFile(*arguments.path, arguments.options)
                     : Cache::Open(arguments.options);
  if (!cache) return ToStatus(cache.status());
  if (arguments.path) ReportOrigin(*cache, *arguments.path);
  if ((cache->changes() & SLABCACHE_OPTIONS_UNMET) != 0) {
    Warn(
        "the cache has kept some of its own settings; 'stats settings' shows "
        "them");
  }
  LineReader input("-", kLongestCommand);
  return RunSession(*cache, input, output, Warn);
}

}  // namespace

Action DeclareShell(CLI::App& command) {
  auto arguments = std::make_shared<ShellArguments>();
  command.add_option_function<std::string>(
      "FILE", [arguments](const std::string& path) { arguments->path = path; },
      "A cache file to share, created if need be; else a private cache");
  DeclareCacheOptions(command, arguments->options);
  command.footer("Commands come from standard input.");
  return [arguments](Output& output) { return RunShell(*arguments, output); };
}

}  // namespace slabcache::tools::shell
