#include <dlfcn.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/peers.h"
#include "tools/bench/report.h"
#include "tools/bench/suites.h"
#include "tools/bench/timing.h"

namespace slabcache::tools {
namespace {

struct Suite {
  const char* name;
  void (*run)(const Settings&);
};

constexpr Suite kSuites[] = {
    {"race", RunRace},
};

void DeclareArguments(CLI::App& app, std::vector<std::string>& suites,
                      Settings& settings) {
  std::vector<std::string> names;
  for (const Suite& suite : kSuites) names.push_back(suite.name);
  app.add_option("SUITE", suites, "What to run; by default, all")
      ->check(CLI::IsMember(names));
  auto add_list = [&](const char* flags, auto& list, const char* help) {
    return app.add_option(flags, list, help)
        ->delimiter(',')
        ->allow_extra_args(false);
  };
  add_list("-w,--workloads", settings.workloads.patterns,
           "Only these workloads, such as reads-small,writes-*");
  add_list("-c,--caches", settings.caches.patterns,
           "Only these caches, such as slabcache,hyperclock-fixed");
  add_list("-t,--threads", settings.threads, "Race on these numbers of threads")
      ->check(CLI::Range(1, 256));
  app.add_option("-s,--seconds", settings.seconds, "Length of one timed run")
      ->check(CLI::Range(0.001, 3600.0))
      ->capture_default_str();
  app.add_option("-r,--repetitions", settings.repetitions, "Runs per figure")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  app.add_option("--keys", settings.keys, "Race on this many keys")
      ->check(CLI::Range(1, 1'000'000'000));
  app.add_option("--skew", settings.skew, "Race on this Zipf exponent")
      ->check(CLI::Range(0.0, 4.0));
  app.add_option("--value-size", settings.value_size, "Race on this many bytes")
      ->check(CLI::Range(0, 1 << 20));
}

std::string LibraryPath() {
  Dl_info library;
  dladdr(reinterpret_cast<void*>(slabcache_message), &library);
  return library.dli_fname;
}

int Main(int argc, char** argv) {
  UseHugePagesForHeap();
  CLI::App app("Measures slabcache beside its peers, and prints Markdown.");
  std::vector<std::string> chosen;
  Settings settings;
  DeclareArguments(app, chosen, settings);
  CLI11_PARSE(app, argc, argv);
  settings.peers = RocksDbCaches();
  settings.peers.push_back(ShardedLru());

  PrintProgress("Measuring " + LibraryPath());
  PrintParagraph(DescribeMachine());
  for (const Suite& suite : kSuites) {
    if (!chosen.empty() && !std::ranges::count(chosen, suite.name)) continue;
    const Stopwatch stopwatch;
    suite.run(settings);
    PrintProgress(absl::StrFormat("The %s suite took %.0f s", suite.name,
                                  stopwatch.seconds()));
  }
  return 0;
}

}  // namespace
}  // namespace slabcache::tools

int main(int argc, char** argv) { return slabcache::tools::Main(argc, argv); }
