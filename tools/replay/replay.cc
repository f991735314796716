#include "tools/replay/replay.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "engine/options/table.h"
#include "engine/status_macros.h"
#include "tools/common/cache_options.h"
#include "tools/common/line_reader.h"
#include "tools/common/units.h"
#include "tools/replay/fields.h"
#include "tools/replay/player.h"
#include "tools/replay/report.h"
#include "tools/replay/trace_reader.h"

namespace slabcache::tools::replay {
namespace {

constexpr uint64_t kReadsToExpectHit = 100;

struct ReplayArguments {
  std::string path;
  TraceOptions trace;
  Options options;
  std::set<std::optional<uint64_t>> limits;
  std::set<std::optional<Eviction>> policies;
  bool no_fill = false;
  bool json = false;
  std::string chart_path;
};

// One line on standard error, if that is a terminal, rewritten and then erased.
class Progress {
 public:
  ~Progress() { Show(""); }

  void Update(uint64_t requests, const LineReader& lines) {
    const auto now = std::chrono::steady_clock::now();
    if (now < due_) return;
    due_ = now + std::chrono::milliseconds(100);
    const std::optional<double> share = lines.progress();
    Show(absl::StrCat(FormatCount(requests), " requests  ",
                      share ? FormatPercent(*share, 0) : ""));
  }

 private:
  void Show(std::string_view text) {
    if (!terminal_.is_terminal()) return;
    terminal_.Print("\r", text, "\x1b[K");
    terminal_.Flush().IgnoreError();
  }

  Output terminal_{STDERR_FILENO, "standard error"};
  std::chrono::steady_clock::time_point due_;
};

// A cache for each policy at each limit.
absl::StatusOr<std::vector<Player>> OpenPlayers(ReplayArguments arguments) {
  Options& options = arguments.options;
  if (arguments.limits.empty()) arguments.limits.emplace();
  if (arguments.policies.empty() || options.eviction) {
    arguments.policies.insert(options.eviction);
  }
  std::vector<Player> players;
  for (const std::optional<Eviction>& policy : arguments.policies) {
    for (const std::optional<uint64_t>& limit : arguments.limits) {
      options.eviction = policy;
      options.memory_limit = limit;
      Result<Player> player = Player::Open(options, !arguments.no_fill);
      if (!player) return ToStatus(player.status());
      players.push_back(*std::move(player));
    }
  }
  return players;
}

absl::Status PlayAll(TraceReader& trace, const LineReader& lines,
                     std::vector<Player>& players) {
  Progress progress;
  for (uint64_t requests = 0;;) {
    const absl::StatusOr<std::span<const Request>> batch = trace.NextBatch();
    if (!batch.ok() || batch->empty()) return batch.status();
    for (Player& player : players) {
      if (Status status = player.Play(*batch); !status) return ToStatus(status);
    }
    requests += batch->size();
    progress.Update(requests, lines);
  }
}

void NoteLimitsOfRecording(const std::vector<Score>& scores) {
  if (scores.front().was_warmed_up) {
    Warn(
        "the recorded cache was warm, so hit ratios are those of the second "
        "half");
  }
  if (std::ranges::any_of(scores, &Score::is_uncertain)) {
    Warn(
        "some hit ratios have a range, because the recording lost events, has "
        "invalidated tags, or is too short for its first half to warm those "
        "caches");
  }
}

absl::Status RunReplay(const ReplayArguments& arguments, Output& output) {
  std::error_code error;
  if (std::filesystem::equivalent(
          arguments.path == "-" ? "/dev/stdin" : arguments.path,
          arguments.chart_path, error)) {
    return absl::InvalidArgumentError("the chart would overwrite the trace");
  }
  SLABCACHE_ASSIGN_OR_RETURN(std::vector<Player> players,
                             OpenPlayers(arguments));
  LineReader lines(arguments.path, kLongestTraceLine);
  TraceReader trace(lines, arguments.trace);
  SLABCACHE_RETURN_IF_ERROR(PlayAll(trace, lines, players));
  for (const std::string& note : trace.Notes())
    Warn(lines.name() + ": " + note);

  std::vector<Score> scores;
  for (const Player& player : players)
    scores.push_back(player.score(trace.lost_share()));
  if (scores.front().requests == 0) {
    return absl::InvalidArgumentError(lines.name() + ": it has no requests");
  }
  if (scores.front().reads >= kReadsToExpectHit &&
      std::ranges::max(scores, {}, &Score::hits).hits == 0) {
    Warn(lines.name() +
         ": no read hit; check that what was read as the key has no time or "
         "serial number in it");
  }
  NoteLimitsOfRecording(scores);
  output.Write(arguments.json ? ScoresAsJson(scores) : ScoresAsText(scores));
  if (arguments.chart_path.empty()) return absl::OkStatus();
  return WriteFile(arguments.chart_path, ScoresAsSvg(scores));
}

uint64_t ParseValueSize(const std::string& text) {
  const absl::StatusOr<uint64_t> size = internal::ParseSize(text, 1);
  if (size.ok()) return *size;
  throw CLI::ValidationError("--value-size",
                             std::string(size.status().message()));
}

TraceFormat ParseFormat(const std::string& text) {
  const std::string name = absl::AsciiStrToLower(text);
  if (name == "keys") return TraceFormat::kKeys;
  if (name == "csv") return TraceFormat::kCsv;
  if (name == "twitter") return TraceFormat::kTwitter;
  if (name == "oraclegeneral") return TraceFormat::kOracleGeneral;
  throw CLI::ValidationError("--format",
                             "give keys, csv, twitter or oracleGeneral");
}

char ParseSeparator(const std::string& text) {
  if (text == "none") return kNoSeparator;
  if (text == "space") return kBlanks;
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() == 1 && text != "\"") return text[0];
  throw CLI::ValidationError("--separator",
                             "give one character, tab, space or none");
}

double ParseTimeUnit(const std::string& text) {
  if (const std::optional<double> unit = FindUnit(text, kTime)) return *unit;
  throw CLI::ValidationError("--time-unit", "give d, h, min, s, ms, us or ns");
}

void DeclareTraceOptions(CLI::App& command, TraceOptions& trace) {
  constexpr char kGroup[] = "Reading the trace";
  auto add = [&](const char* name, const char* type, auto& value, auto parse,
                 const std::string& help) {
    command
        .add_option_function<std::string>(
            name,
            [&value, parse](const std::string& text) { value = parse(text); },
            help)
        ->type_name(type)
        ->group(kGroup);
  };
  add("--format", "FORMAT", trace.format, ParseFormat,
      "keys, csv, twitter or oracleGeneral, if the trace's start misleads");
  add("--separator", "CHARACTER", trace.separator, ParseSeparator,
      "What separates the fields: one character, tab, space or none");
  for (const Role role : kRoles) {
    command
        .add_option(kRoleTraits[role].option, trace.columns[role],
                    absl::StrCat("The ", kRoleTraits[role].name,
                                 "'s column: its heading, its number from 1",
                                 role == kKey ? "" : ", or none"))
        ->type_name("COLUMN")
        ->group(kGroup);
  }
  add("--time-unit", "UNIT", trace.time_unit_ms, ParseTimeUnit,
      "The unit of timestamps: d, h, min, s (default), ms, us or ns");
  add("--value-size", "SIZE", trace.value_size, ParseValueSize,
      "Size of each value in a trace without sizes (default 100)");
  command.callback([&trace] {
    if (trace.format == TraceFormat::kKeys && trace.chooses_columns()) {
      throw CLI::ValidationError("--format",
                                 "a list of keys has no columns to choose");
    }
  });
}

// Makes one of the cache's options take a list of values.
template <typename Value>
void AllowList(CLI::App& command, const char* name,
               std::optional<Value> Options::* field,
               std::set<std::optional<Value>>& values) {
  CLI::Option* single = command.get_option(name);
  const std::string help = single->get_description();
  const std::string type = single->get_type_name();
  command.remove_option(single);
  auto add = [name, field, &values](const std::vector<std::string>& members) {
    for (const std::string& member : members) {
      Options options;
      SetCacheOption(name, member, options);
      values.insert(options.*field);
    }
  };
  command.add_option_function<std::vector<std::string>>(name, add, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name(type + ",");
}

}  // namespace

Action DeclareReplay(CLI::App& command) {
  auto arguments = std::make_shared<ReplayArguments>();
  command
      .add_option(
          "TRACE", arguments->path,
          "Keys, CSV, oracleGeneral or vscsi, which may be compressed; - is "
          "standard input")
      ->required();
  DeclareCacheOptions(command, arguments->options);
  command.remove_option(command.get_option("--allow-other-users"));
  AllowList(command, "-m", &Options::memory_limit, arguments->limits);
  AllowList(command, "--eviction", &Options::eviction, arguments->policies);
  DeclareTraceOptions(command, arguments->trace);
  command.add_flag("--no-fill", arguments->no_fill,
                   "Do not store a value when a read misses");
  command.add_flag("--json", arguments->json, "Print JSON");
  command
      .add_option("--chart", arguments->chart_path,
                  "Also draw hit ratio against memory, as SVG")
      ->type_name("FILE");
  command.footer(
      "Several limits and policies run in one pass: -m 16,64,256 "
      "--eviction segmented,lru");
  return [arguments](Output& output) { return RunReplay(*arguments, output); };
}

}  // namespace slabcache::tools::replay
