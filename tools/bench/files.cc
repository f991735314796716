// What a whole cache file costs to reopen, to recover and to inspect.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/filler.h"
#include "tools/bench/report.h"
#include "tools/bench/suites.h"
#include "tools/bench/system.h"
#include "tools/bench/timing.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr size_t kValueSize = 100;

// A closed cache, full of small items.
class FullFile {
 public:
  FullFile(uint64_t limit, const Settings& settings)
      : path_(settings.scratch / absl::StrCat(limit, ".cache")) {
    Slabcache cache({.memory_limit = limit}, path_);
    Filler filler(cache);
    filler.Fill(value_);
    items_ = cache.Stat("curr_items");
    newest_key_ = MakeKey(filler.written() - 1, Filler::kKeySize);
  }
  ~FullFile() { fs::remove(path_); }

  const fs::path& path() const { return path_; }
  uint64_t items() const { return items_; }

  // From the call of open to the first hit.
  double SecondsToOpen(slabcache_origin expected) {
    const Stopwatch stopwatch;
    Slabcache cache({}, path_);
    slabcache_item item;
    RequireOk(cache.Get(newest_key_, value_, item));
    const double seconds = stopwatch.seconds();
    Require(cache.cache().origin() == expected,
            "the file was not found as it was left");
    Require(cache.Stat("curr_items") > items_ * 0.99, "the file lost items");
    return seconds;
  }

  // A kill may lose the key being written, so it is not the one that is read.
  void KillAWriter() const {
    const Child writer([&](const Channel& channel) {
      Slabcache cache({}, path_);
      channel.Send(true);
      while (true) RequireOk(cache.Set("interrupted", value_, kTtlMs));
    });
    writer.channel().Receive<bool>();
    std::this_thread::sleep_for(10ms);
  }

 private:
  const fs::path path_;
  std::string value_ = std::string(kValueSize, 'v');
  uint64_t items_ = 0;
  std::string newest_key_;
};

pid_t StartDump(const fs::path& file, const std::string& option) {
  const std::string command = SiblingProgram("slabcache");
  const char* arguments[] = {command.c_str(), "dump", file.c_str(),
                             option.empty() ? nullptr : option.c_str(),
                             nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null",
                                   O_WRONLY, 0);
  pid_t pid = 0;
  Require(posix_spawn(&pid, command.c_str(), &actions, nullptr,
                      const_cast<char**>(arguments), environ) == 0,
          "cannot run the slabcache command");
  posix_spawn_file_actions_destroy(&actions);
  return pid;
}

bool HasEnded(pid_t dump, int wait_options) {
  int status = 0;
  const bool ended = waitpid(dump, &status, wait_options) == dump;
  Require(status == 0, "slabcache dump failed");
  return ended;
}

// The kernel's own peak counts the mapped file too, so this samples the rest.
uint64_t PeakHeap(pid_t dump) {
  const std::string status = absl::StrCat("/proc/", dump, "/status");
  uint64_t peak = 0;
  while (!HasEnded(dump, WNOHANG)) {
    peak = std::max(peak, ReadProcBytes(status, "RssAnon"));
    std::this_thread::sleep_for(50us);
  }
  return peak;
}

struct DumpCost {
  Samples milliseconds;
  uint64_t peak_heap = 0;
};

DumpCost MeasureDump(const FullFile& file, const std::string& option,
                     int repetitions) {
  DumpCost cost = {.peak_heap = PeakHeap(StartDump(file.path(), option))};
  for (int i = 0; i < repetitions; ++i) {
    const Stopwatch stopwatch;
    HasEnded(StartDump(file.path(), option), 0);
    cost.milliseconds.Add(1000 * stopwatch.seconds());
  }
  return cost;
}

}  // namespace

void RunRestart(const Settings& settings) {
  FullFile file(kGiB, settings);
  Samples reopening, recovery;
  for (int i = 0; i < settings.repetitions; ++i) {
    reopening.Add(1000 * file.SecondsToOpen(SLABCACHE_REOPENED));
    file.KillAWriter();
    recovery.Add(1000 * file.SecondsToOpen(SLABCACHE_RECOVERED));
  }
  PrintHeading("Restarting");
  PrintParagraph(absl::StrFormat(
      "From the call of open to the first hit, on a 1 GiB file in `%s` that "
      "holds %s values of %d B.",
      settings.scratch.parent_path().string(), FormatCount(file.items()),
      kValueSize));
  PrintTable({{"Last user", "Milliseconds"},
              {"Closed it", reopening.ToString(2)},
              {"Was killed while writing", recovery.ToString(0)}});
  Targets targets;
  targets.AtMost("Reopening, in ms", reopening.median(), 50);
  targets.AtMost("Recovery, in s per GiB", recovery.median() / 1000, 0.2);
  targets.Print();
}

void RunDump(const Settings& settings) {
  const FullFile small(kGiB / 10, settings), large(kGiB, settings);
  std::vector<Row> rows = {{"Command", "0.1 GiB, ms", "1 GiB, ms",
                            "0.1 GiB, peak heap", "1 GiB, peak heap"}};
  Targets targets;
  for (const std::string option : {"", "--check", "--keys"}) {
    const int repetitions = std::min(settings.repetitions, 3);
    const DumpCost less = MeasureDump(small, option, repetitions);
    const DumpCost more = MeasureDump(large, option, repetitions);
    rows.push_back(
        {absl::StrCat("`dump", option.empty() ? "" : " ", option, "`"),
         less.milliseconds.ToString(0), more.milliseconds.ToString(0),
         FormatBytes(less.peak_heap), FormatBytes(more.peak_heap)});
    if (!option.empty()) continue;
    const double milliseconds = more.milliseconds.median();
    targets.AtMost("Summary, in s per GiB", milliseconds / 1000, 2);
    // In proportion, and not at all, each with a fifth to spare for noise.
    targets.AtMost("Growth of its time at ten times the size",
                   milliseconds / less.milliseconds.median(), 12);
    targets.AtMost("Growth of its heap at ten times the size",
                   1.0 * more.peak_heap / less.peak_heap, 1.2);
  }
  PrintHeading("Inspecting");
  PrintParagraph(absl::StrFormat(
      "`slabcache dump` on closed files full of %d B values. The heap is all "
      "the process's resident anonymous memory, sampled in a separate run.",
      kValueSize));
  PrintTable(rows);
  targets.Print();
}

}  // namespace slabcache::tools
