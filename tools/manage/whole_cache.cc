// stats, flush, snapshot and resize.
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "CLI/CLI.hpp"
#include "engine/inspection/inspector.h"
#include "nlohmann/json.hpp"
#include "tools/common/cache_options.h"
#include "tools/common/units.h"
#include "tools/manage/arguments.h"
#include "tools/manage/manage.h"

namespace slabcache::tools::manage {
namespace {

using inspection::Condition;
using inspection::Inspector;

struct StatsArguments : FileArguments {
  std::string group;
  bool json = false;
};

struct FlushArguments : FileArguments {
  Period delay;
};

struct SnapshotArguments : FileArguments {
  std::string destination;
  bool force = false;
};

absl::Status Stats(const StatsArguments& arguments, Cache& cache,
                   Output& output) {
  using Json = nlohmann::ordered_json;
  const Result<std::vector<Statistic>> statistics =
      cache.Stats(arguments.group);
  if (!statistics) return ToStatus(statistics.status());
  Json json = Json::object();
  for (const auto& [name, value] : *statistics) {
    if (arguments.json) {
      json[name] = Json::accept(value) ? Json::parse(value) : Json(value);
    } else {
      output.Print(name, " ", value, "\n");
    }
  }
  if (arguments.json) output.Print(json.dump(), "\n");
  return absl::OkStatus();
}

absl::Status Flush(const FlushArguments& arguments, Cache& cache, Output&) {
  return ToStatus(cache.FlushAll(arguments.delay));
}

// Refuses a destination that is probably a mistake. The library would create
// its folders, and replace any cache there that is not open.
absl::Status CheckDestination(const std::string& path, bool may_replace_cache) {
  if (path == "-") {
    return absl::InvalidArgumentError(
        "a snapshot goes to a file, not to standard output");
  }
  const std::filesystem::path folder =
      std::filesystem::path(path).parent_path();
  std::error_code error;
  if (!folder.empty() && !std::filesystem::exists(folder, error) && !error) {
    return absl::NotFoundError("there is no folder " + folder.string());
  }
  const absl::StatusOr<Inspector> file = Inspector::Open(path);
  if (!may_replace_cache && file.ok() &&
      file->condition() != Condition::kSnapshot &&
      file->condition() != Condition::kLive) {
    return absl::FailedPreconditionError(
        path + " has been used as a cache; pass --force to replace it");
  }
  return absl::OkStatus();
}

absl::Status Snapshot(const SnapshotArguments& arguments, Cache& cache,
                      Output&) {
  return ToStatus(cache.Snapshot(arguments.destination));
}

absl::Status Resize(const FileArguments& arguments, Cache& cache,
                    Output& output) {
  const slabcache_statistics before = *cache.GetStatistics();
  if (cache.origin() != SLABCACHE_JOINED) {
    // With no other user, reopening can also change the page size to suit.
    cache = Cache(nullptr);
    Result<Cache> reopened = Cache::OpenFile(arguments.path, arguments.options);
    if (!reopened) return ToStatus(reopened.status());
    cache = *std::move(reopened);
  }
  SLABCACHE_RETURN_IF_ERROR(
      ToStatus(cache.Resize(*arguments.options.memory_limit)));
  const slabcache_statistics after = *cache.GetStatistics();
  output.Print("limit: ", FormatBytes(before.limit_maxbytes), " -> ",
               FormatBytes(after.limit_maxbytes),
               "\nitems: ", before.curr_items, " -> ", after.curr_items, "\n");
  return absl::OkStatus();
}

}  // namespace

Action DeclareStats(CLI::App& command) {
  auto arguments = std::make_shared<StatsArguments>();
  DeclareFile(command, *arguments);
  command
      .add_option("GROUP", arguments->group,
                  "Which statistics to print; by default the general ones")
      ->check(CLI::IsMember({"items", "slabs", "sizes", "settings"}));
  command.add_flag("--json", arguments->json, "Print one JSON object");
  return OnFile(arguments, Stats);
}

Action DeclareFlush(CLI::App& command) {
  auto arguments = std::make_shared<FlushArguments>();
  DeclareFile(command, *arguments);
  DeclarePeriod(command, "--delay", arguments->delay,
                "Seconds until it happens, or a time such as 10m");
  return OnFile(arguments, Flush);
}

Action DeclareSnapshot(CLI::App& command) {
  auto arguments = std::make_shared<SnapshotArguments>();
  DeclareFile(command, *arguments);
  command
      .add_option("DESTINATION", arguments->destination,
                  "A new file, or an earlier snapshot to replace")
      ->required();
  command.add_flag("--force", arguments->force, "Replace a closed cache too");
  return [arguments, run = OnFile(arguments, Snapshot)](Output& output) {
    const absl::Status status =
        CheckDestination(arguments->destination, arguments->force);
    return status.ok() ? run(output) : status;
  };
}

Action DeclareResize(CLI::App& command) {
  auto arguments = std::make_shared<FileArguments>();
  DeclareFile(command, *arguments);
  DeclareCacheOption(command, "-m", arguments->options)->required();
  return OnFile(arguments, Resize);
}

}  // namespace slabcache::tools::manage
