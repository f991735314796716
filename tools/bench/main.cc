#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "tools/bench/peers.h"
#include "tools/bench/report.h"
#include "tools/bench/require.h"
#include "tools/bench/suites.h"
#include "tools/bench/system.h"
#include "tools/bench/timing.h"

namespace slabcache::tools {
namespace {

struct Suite {
  std::string name;
  std::string summary;
  std::function<void(const Settings&)> run;
};

void RunSibling(const std::string& name) {
  // A script finds its neighbours by its real path.
  const std::string path =
      std::filesystem::weakly_canonical(SiblingProgram(name));
  Child child([&](const Channel&) {
    execl(path.c_str(), path.c_str(), nullptr);
    Fail("cannot run " + path);
  });
  if (child.Wait() != 0) Fail(name + " failed");
}

void RunCluster(const Settings&) { RunSibling("cluster_bench"); }

void RunScaling(const Settings&) { RunSibling("scaling_bench"); }

void RunPython(const Settings&) {
  PrintHeading("Python");
  std::puts("```text");
  RunSibling("python_bench");
  PrintParagraph("```");
}

std::vector<Suite> Suites() {
  return {
      {"race", "Throughput against the peers", RunRace},
      {"wide", "The race at extreme sizes and numbers of threads", RunWide},
      {"operations", "Every operation in every mode, in C and C++",
       RunOperations},
      {"sizes", "Cost per call, in caches from 1 MiB to 8 GiB", RunSizes},
      {"latency", "Sets while the index grows and pages move", RunLatency},
      {"capacity", "Items held and hit ratio, against memcached", RunCapacity},
      {"payload", "The share of memory that large values fill", RunPayload},
      {"misses", "Miss ratio against exact LRU, on --traces", RunMisses},
      {"sized", "Misses against LRU and memcached, on --traces with sizes",
       RunSizedMisses},
      {"small", "Hit ratio of a 1 MiB cache with mixed sizes", RunSmallCache},
      {"threads", "500 threads against 8, and statistics meanwhile",
       RunManyThreads},
      {"events", "What a listener costs the calls", RunEvents},
      {"scaling", "What 64 threads share, and the ceiling that it sets",
       RunScaling},
      {"sharing", "Two processes on a file, against two threads", RunSharing},
      {"restart", "Reopening a file, and recovering one", RunRestart},
      {"upkeep", "Resizing, snapshots and verifying, beside other users",
       RunUpkeep},
      {"large", "Ranges of a large value, and building one by appends",
       RunLargeValues},
      {"dump", "Time and heap of `slabcache dump`", RunDump},
      {"cluster", "Routing and the near cache, against libmemcached",
       RunCluster},
      {"python", "The Python package, against its peers", RunPython},
  };
}

void DeclareArguments(CLI::App& app, std::vector<std::string>& suites,
                      Settings& settings) {
  std::vector<std::string> names;
  std::string footer = "Suites:";
  for (const Suite& suite : Suites()) {
    names.push_back(suite.name);
    absl::StrAppendFormat(&footer, "\n  %-12s%s", suite.name, suite.summary);
  }
  app.footer(footer);
  app.add_option("SUITE", suites,
                 "By default all, or with -w or -c the two races")
      ->check(CLI::IsMember(names).description(""));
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
  app.add_option("--chart", settings.chart_path, "Draw the race, as SVG")
      ->type_name("FILE");
  app.add_option(
         "--traces", settings.traces,
         "Holds .xz files, a key a line; and in sized/, KEY,SIZE a line")
      ->check(CLI::ExistingDirectory);
  app.add_option("--folder", settings.scratch, "Where cache files go")
      ->check(CLI::ExistingDirectory)
      ->default_val("/dev/shm");
}

std::string LibraryPath() {
  Dl_info library;
  dladdr(reinterpret_cast<void*>(slabcache_message), &library);
  return library.dli_fname;
}

// Each suite has a process of its own, so that none inherits another's heap and
// a failure costs only its own figures. Returns the status from waitpid().
int RunSuite(const Suite& suite, const Settings& settings) {
  Child child([&](const Channel&) {
    UseHugePagesForHeap();
    suite.run(settings);
  });
  // An interrupt ends the suite, and leaves this process to clear up.
  std::signal(SIGINT, SIG_IGN);
  const int status = child.Wait();
  std::signal(SIGINT, SIG_DFL);
  return status;
}

int Main(int argc, char** argv) {
  CLI::App app("Measures slabcache beside its peers, and prints Markdown.",
               "./dev bench");
  std::vector<std::string> chosen;
  Settings settings;
  DeclareArguments(app, chosen, settings);
  CLI11_PARSE(app, argc, argv);
  if (chosen.empty() && app.count("-w") + app.count("-c") > 0) {
    chosen = {"race", "wide"};
  }
  settings.peers = RocksDbCaches();
  settings.peers.push_back(ShardedLru());
  std::string scratch = settings.scratch / "slabcache-bench-XXXXXX";
  Require(mkdtemp(scratch.data()) != nullptr, "cannot write to --folder");
  settings.scratch = scratch;

  PrintProgress("Measuring " + LibraryPath());
  PrintParagraph(DescribeMachine());
  bool failed = false;
  for (const Suite& suite : Suites()) {
    if (!chosen.empty() && !std::ranges::count(chosen, suite.name)) continue;
    const Stopwatch stopwatch;
    const int status = RunSuite(suite, settings);
    failed |= status != 0;
    PrintProgress(absl::StrFormat("The %s suite %s %.0f s", suite.name,
                                  status == 0 ? "took" : "FAILED after",
                                  stopwatch.seconds()));
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) break;
  }
  std::filesystem::remove_all(settings.scratch);
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace
}  // namespace slabcache::tools

int main(int argc, char** argv) { return slabcache::tools::Main(argc, argv); }
