// The slabcache command: parses the command line, runs one subcommand, and
// turns whatever goes wrong into one line and an exit code.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <map>
#include <new>
#include <string_view>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "slabcache/slabcache.h"
#include "tools/common/command.h"
#include "tools/common/command_line.h"
#include "tools/common/output.h"
#include "tools/dump/dump.h"
#include "tools/manage/manage.h"
#include "tools/replay/replay.h"
#include "tools/route/route.h"
#include "tools/shell/shell.h"
#include "tools/watch/watch.h"

namespace slabcache::tools {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

struct Subcommand {
  const char* name;
  const char* summary;
  Action (*declare)(CLI::App& command);
};

const std::initializer_list<Subcommand> kSubcommands = {
    {"get", "Print a key's value", manage::DeclareGet},
    {"set", "Store a value", manage::DeclareSet},
    {"delete", "Delete a key, or all with a prefix or a tag",
     manage::DeclareDelete},
    {"stats", "Print a cache's statistics", manage::DeclareStats},
    {"flush", "Drop every item", manage::DeclareFlush},
    {"snapshot", "Copy a cache to another file", manage::DeclareSnapshot},
    {"resize", "Change the memory limit of a cache file",
     manage::DeclareResize},
    {"shell", "Run memcached's text commands on a cache", shell::DeclareShell},
    {"dump", "Show what uses a cache's memory, and advise on its settings",
     dump::DeclareDump},
    {"top", "Show the hottest keys of a cache in use", watch::DeclareTop},
    {"record", "Stream a cache's events, as a trace", watch::DeclareRecord},
    {"replay", "Measure the hit ratio of a trace", replay::DeclareReplay},
    {"route", "Map keys to nodes, and show what a change moves",
     route::DeclareRoute},
};

int Fail(int exit_code, std::string_view message) {
  Warn(message);
  return exit_code;
}

// A failed write is the cause of whatever the subcommand reports after it.
int Finish(Output& output, const absl::Status& outcome) {
  absl::Status status = output.Flush();
  status.Update(outcome);
  return status.ok() ? 0 : Fail(kFailed, std::string(status.message()));
}

int Run(int argc, char** argv) {
  CLI::App app("memcached's engine, without the server.", "slabcache");
  app.set_version_flag("--version",
                       absl::StrCat("slabcache ", slabcache_version()));
  app.require_subcommand(0, 1);
  std::map<const CLI::App*, Action> actions;
  for (const auto& [name, summary, declare] : kSubcommands) {
    CLI::App* command = app.add_subcommand(name, summary);
    actions[command] = declare(*command);
  }

  Output output(STDOUT_FILENO, "standard output");
  try {
    ParseVerbatim(app, argc, argv);
  } catch (const CLI::CallForVersion& version) {
    output.Print(version.what(), "\n");
    return Finish(output, absl::OkStatus());
  } catch (const CLI::CallForHelp&) {
    output.Write(app.help());
    return Finish(output, absl::OkStatus());
  } catch (const CLI::ParseError& error) {
    return Fail(kBadUsage, absl::StrCat(error.what(), " (see --help)"));
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return kBadUsage;
  }
  return Finish(output, actions.at(app.get_subcommands().front())(output));
}

}  // namespace
}  // namespace slabcache::tools

int main(int argc, char** argv) {
  namespace tools = slabcache::tools;
  // Failed writes then come back as errors, and open caches close cleanly.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return tools::Run(argc, argv);
  } catch (const std::bad_alloc&) {
    return tools::Fail(tools::kFailed, "out of memory");
  } catch (const std::exception& error) {
    return tools::Fail(tools::kFailed, error.what());
  }
}
