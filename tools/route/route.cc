#include "tools/route/route.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "slabcache/routing.h"
#include "slabcache/status.h"
#include "tools/common/chart.h"
#include "tools/common/command.h"
#include "tools/common/key_list.h"
#include "tools/common/line_reader.h"
#include "tools/common/output.h"
#include "tools/route/report.h"
#include "tools/route/sweep.h"

namespace slabcache::tools::route {
namespace {

constexpr size_t kLongestKey = 65536;
constexpr int kSampleKeys = 1'000'000;

struct Arguments {
  std::string nodes;
  std::string scheme;  // Empty: the ring, or in a report all three.
  uint32_t virtual_nodes = 0;
  std::string keys;
  uint32_t failover = 0;
  bool report = false;
  std::optional<std::string> add;
  std::optional<std::string> remove;
  bool sweep = false;
  int clusters = 100;
  std::string chart;
};

std::vector<std::string> SplitNodes(std::string_view list) {
  if (list.empty()) return {};
  return absl::StrSplit(std::string(list), ',');
}

// The keys of a list. Each is answered before the next is read, so a header
// cannot be told from a key in time to skip it: the user is told instead.
class KeyReader {
 public:
  explicit KeyReader(LineReader& lines) : lines_(lines) {}

  std::optional<std::string_view> Next() {
    const std::optional<std::string_view> key = lines_.NextTrimmed();
    if (key && at_top_ && !MayBeTitle(*key)) {
      at_top_ = false;
      if (IsKeyHeader(*key)) {
        const std::string note = absl::StrCat(
            "'", *key, "' looks like a header, but is taken as a key");
        Warn(std::string(lines_.Error(note).message()));
      }
    }
    return key;
  }

 private:
  LineReader& lines_;
  bool at_top_ = true;
};

// The schemes that the arguments ask for, the ring first.
std::vector<NamedScheme> ChosenSchemes(const Arguments& arguments) {
  std::vector<NamedScheme> schemes = {{"ring", {Scheme::kRing}},
                                      {"ketama", {Scheme::kKetama}},
                                      {"modulo", {Scheme::kModulo}}};
  std::erase_if(schemes, [&](const NamedScheme& scheme) {
    return !arguments.scheme.empty() && scheme.name != arguments.scheme;
  });
  schemes.front().options.virtual_nodes = arguments.virtual_nodes;
  return schemes;
}

absl::Status MapKeys(const Arguments& arguments, Output& output) {
  const Result<Router> router = Router::Open(
      SplitNodes(arguments.nodes), ChosenSchemes(arguments).front().options);
  if (!router) return ToStatus(router.status());
  LineReader lines(arguments.keys.empty() ? "-" : arguments.keys, kLongestKey);
  // Another program may wait for each answer before it sends the next key.
  lines.BeforeWaiting([&output] { output.Flush().IgnoreError(); });
  KeyReader keys(lines);
  while (const std::optional<std::string_view> key = keys.Next()) {
    if (!output.ok()) break;
    output.WriteUserBytes(*key);
    if (arguments.failover == 0) {
      output.Print("\t", router->Route(*key).name);
    } else {
      for (const Node& node :
           router->Failover(*key, size_t{1} + arguments.failover)) {
        output.Print("\t", node.name);
      }
    }
    output.Write("\n");
  }
  return lines.status();
}

absl::Status PrintReport(const Arguments& arguments, Output& output) {
  absl::StatusOr<Report> report =
      Report::Open({.nodes = SplitNodes(arguments.nodes),
                    .removed = SplitNodes(arguments.remove.value_or("")),
                    .added = SplitNodes(arguments.add.value_or(""))},
                   ChosenSchemes(arguments));
  if (!report.ok()) return report.status();
  if (arguments.keys.empty()) {
    for (int i = 0; i < kSampleKeys; ++i) report->Count(absl::StrCat("key", i));
  } else {
    LineReader lines(arguments.keys, kLongestKey);
    KeyReader keys(lines);
    while (const std::optional<std::string_view> key = keys.Next()) {
      report->Count(*key);
    }
    if (!lines.status().ok()) return lines.status();
    if (report->keys() == 0) {
      return absl::InvalidArgumentError(lines.name() + " has no keys");
    }
  }
  output.Write(report->ToString());
  return absl::OkStatus();
}

absl::Status PrintSweep(const Arguments& arguments, Output& output) {
  const Sweep sweep(arguments.clusters);
  output.Write(sweep.ToString());
  if (arguments.chart.empty()) return absl::OkStatus();
  return WriteFile(arguments.chart, RenderSvg(sweep.ToChart()));
}

}  // namespace

Action DeclareRoute(CLI::App& command) {
  auto arguments = std::make_shared<Arguments>();
  const auto positive =
      CLI::Range(1, std::numeric_limits<int>::max()).description("");
  CLI::Option* nodes =
      command.add_option("--nodes", arguments->nodes, "The cluster")
          ->type_name("HOST:PORT[:WEIGHT],...");
  command
      .add_option("--scheme", arguments->scheme,
                  "Default: ring, or in a report all three")
      ->transform(CLI::IsMember({"modulo", "ring", "ketama"}, CLI::ignore_case))
      ->needs(nodes);
  command
      .add_option("--virtual-nodes", arguments->virtual_nodes,
                  "The ring's points for each unit of weight (160)")
      ->check(positive)
      ->type_name("N")
      ->needs(nodes);
  command
      .add_option("--keys", arguments->keys,
                  "One key a line. Default: standard input (-), or in a report "
                  "a million made-up keys")
      ->type_name("FILE")
      ->needs(nodes);
  CLI::Option* failover =
      command
          .add_option("--failover", arguments->failover,
                      "Also print the next N distinct nodes for each key")
          ->check(positive)
          ->type_name("N")
          ->needs(nodes);
  for (CLI::Option* option : {
           command.add_flag("--report", arguments->report,
                            "Report each node's share of the keys"),
           command
               .add_option("--add", arguments->add,
                           "Report what adding these nodes would move")
               ->type_name("NODE,..."),
           command
               .add_option("--remove", arguments->remove,
                           "Report what removing these nodes would move")
               ->type_name("NODE,..."),
       }) {
    option->needs(nodes)->excludes(failover);
  }
  CLI::Option* sweep =
      command
          .add_flag("--sweep", arguments->sweep,
                    "Tabulate 1 to 500 virtual nodes against 3 to 100 nodes")
          ->excludes(nodes);
  command
      .add_option("--clusters", arguments->clusters,
                  "Clusters behind each figure of the sweep (100)")
      ->check(CLI::Range(1, 10000).description(""))
      ->type_name("N")
      ->needs(sweep);
  command
      .add_option("--chart", arguments->chart, "Also draw the sweep, as SVG")
      ->type_name("FILE")
      ->needs(sweep);
  command.callback([nodes, sweep] {
    if (nodes->empty() && sweep->empty()) {
      throw CLI::RequiredError("--nodes or --sweep");
    }
  });

  return [arguments](Output& output) {
    if (arguments->sweep) return PrintSweep(*arguments, output);
    if (arguments->report || arguments->add || arguments->remove) {
      return PrintReport(*arguments, output);
    }
    return MapKeys(*arguments, output);
  };
}

}  // namespace slabcache::tools::route
