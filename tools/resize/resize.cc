#include "tools/resize/resize.h"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "slabcache/cache.h"
#include "tools/common/cache_options.h"
#include "tools/common/units.h"

namespace slabcache::tools::resize {
namespace {

struct ResizeArguments {
  Options options;
  std::string path;
};

absl::Status RunResize(const ResizeArguments& arguments, Output& output) {
  // An open would make a cache of a mistyped path.
  std::error_code error;
  if (std::filesystem::file_size(arguments.path, error) == 0 || error) {
    return absl::NotFoundError(absl::StrCat(
        arguments.path, ": ", error ? error.message() : "the file is empty"));
  }
  const Options options = {.allow_other_users =
                               arguments.options.allow_other_users};
  Result<Cache> cache = Cache::OpenFile(arguments.path, options);
  if (!cache) return ToStatus(cache.status());
  const slabcache_statistics before = *cache->GetStatistics();
  if (cache->origin() != SLABCACHE_JOINED) {
    // An open that is alone can also give it pages to suit the new limit.
    cache = Cache(nullptr);
    cache = Cache::OpenFile(arguments.path, arguments.options);
    if (!cache) return ToStatus(cache.status());
  }
  if (const Status status = cache->Resize(*arguments.options.memory_limit);
      !status) {
    return ToStatus(status);
  }
  const slabcache_statistics after = *cache->GetStatistics();
  output.Print("limit: ", FormatBytes(before.limit_maxbytes), " -> ",
               FormatBytes(after.limit_maxbytes),
               "\nitems: ", before.curr_items, " -> ", after.curr_items, "\n");
  return absl::OkStatus();
}

}  // namespace

Action DeclareResize(CLI::App& command) {
  auto arguments = std::make_shared<ResizeArguments>();
  command
      .add_option("FILE", arguments->path, "A cache file, which may be in use")
      ->required();
  DeclareCacheOption(command, "-m", arguments->options)->required();
  DeclareCacheOption(command, "--allow-other-users", arguments->options);
  return [arguments](Output& output) { return RunResize(*arguments, output); };
}

}  // namespace slabcache::tools::resize
