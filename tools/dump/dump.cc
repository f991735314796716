#include "tools/dump/dump.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include "CLI/CLI.hpp"
#include "tools/common/command_line.h"
#include "tools/dump/views.h"

namespace slabcache::tools::dump {
namespace {

// How the kernel reports a mapped file that has shrunk, or cannot be read.
void OnBusError(int) {
  constexpr std::string_view kMessage =
      "slabcache: the file was truncated, or its disk failed, during the "
      "dump\n";
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(EXIT_FAILURE);
}

}  // namespace

Action DeclareDump(CLI::App& command) {
  auto owner = std::make_shared<DumpRequest>();
  DumpRequest& request = *owner;
  command.add_option("FILE", request.path, "A cache file or a snapshot")
      ->required();

  CLI::App& views =
      *command.add_option_group("Views", "Instead of the summary");
  views.require_option(0, 1);
  views.add_flag("--classes", request.all_classes,
                 "The summary, with a row for every class");
  CLI::Option* prefixes =
      views.add_flag("--prefixes", request.prefixes,
                     "Every group of keys, and the largest items");
  views.add_flag("--histograms", request.histograms,
                 "Item sizes and remaining TTLs");
  CLI::Option* one_class =
      views.add_option("--class", request.class_id, "One size class");
  CLI::Option* page =
      views.add_option("--page", request.page, "A map of one page's chunks");
  CLI::Option* key = views.add_option_function<std::string>(
      "--key", [&request](const std::string& text) { request.key = text; },
      "One item");
  CLI::Option* keys =
      views.add_flag("--keys", request.keys, "Every key, one a line");
  CLI::Option* check =
      views.add_flag("--check", request.check, "Look for damage");
  CLI::Option* html =
      views.add_flag("--html", request.html, "A self-contained web page");
  CLI::Option* prometheus =
      views.add_flag("--prometheus", request.prometheus,
                     "Metrics in Prometheus's text format");

  command.add_flag("--json", request.json, "One JSON object a line")
      ->excludes(check, html, prometheus);
  command
      .add_flag("--no-keys", request.no_keys,
                "Leave out the groups of keys and the largest items")
      ->excludes(prefixes, key, keys);
  command
      .add_option("--prefix", request.prefix, "List only keys with this prefix")
      ->needs(keys);
  command.add_flag("--value,--values", request.values,
                   "With --key or --keys, show values too");
  CLI::Option* hex = command.add_flag("--hex")->description(
      "--key or --prefix is hexadecimal");
  CLI::Option* watch =
      command.add_flag("--watch", request.watch, "Refresh, and show rates")
          ->excludes(one_class, page, key, keys, check, html, prometheus);
  command
      .add_option("--interval", request.interval_seconds,
                  "Seconds between refreshes (default 1)")
      ->needs(watch);
  command.add_option("--count", request.frames, "Stop after this many screens")
      ->needs(watch);
  command.footer("It takes no lock and changes nothing.");

  command.callback([&request, hex] {
    if (request.values && !request.key && !request.keys) {
      throw CLI::RequiresError("--value", "--key or --keys");
    }
    if (!(request.interval_seconds >= 0.001 &&
          request.interval_seconds <= 86400)) {
      throw CLI::ValidationError("--interval", "give 0.001 to 86400 seconds");
    }
    if (request.frames == 0U)
      throw CLI::ValidationError("--count", "give 1 or more");
    if (hex->count() == 0) return;
    if (!request.key && request.prefix.empty()) {
      throw CLI::RequiresError("--hex", "--key or --prefix");
    }
    DecodeHexArgument("--prefix", request.prefix);
    if (request.key) DecodeHexArgument("--key", *request.key);
  });
  return [owner](Output& output) {
    std::signal(SIGBUS, OnBusError);
    return RunDump(*owner, output);
  };
}

}  // namespace slabcache::tools::dump
