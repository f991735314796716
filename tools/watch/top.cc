#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>
#include <string>
#include <utility>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "nlohmann/json.hpp"
#include "tools/common/counts.h"
#include "tools/common/escape.h"
#include "tools/common/table.h"
#include "tools/common/terminal.h"
#include "tools/common/units.h"
#include "tools/watch/follower.h"
#include "tools/watch/hot_keys.h"
#include "tools/watch/watch.h"

namespace slabcache::tools::watch {
namespace {

using Json = nlohmann::ordered_json;

constexpr Duration kDefaultLength = std::chrono::seconds(5);
constexpr Duration kFrameLength = std::chrono::seconds(2);
// A key that has a thousandth of the calls is then counted to about 7%.
constexpr uint64_t kEventsPerSecond = 100'000;

struct TopArguments : FollowArguments {
  size_t keys = 20;
  bool json = false;
};

struct Frame {
  Interval interval;
  HotKeys::Rankings rankings;
  uint32_t sampling;  // At least one call in this many was seen.

  double PerSecond(uint64_t count) const {
    return static_cast<double>(count) / interval.length.count();
  }
  std::string FormatRate(uint64_t count) const {
    const double rate = PerSecond(count);
    return rate >= 10 || count == 0 ? FormatCount(std::llround(rate))
                                    : absl::StrFormat("%.1f", rate);
  }
};

// Scales the tables up, until they have as many reads as the cache has counted.
void MakeUpForLoss(Frame& frame) {
  Calls seen;
  for (const auto& [pattern, calls] : frame.rankings.groups) seen += calls;
  if (seen.reads == 0 || seen.reads > frame.interval.gets) return;
  const double factor = Share(frame.interval.gets, seen.reads);
  for (Ranking* ranking : {&frame.rankings.keys, &frame.rankings.groups}) {
    for (auto& [name, calls] : *ranking) {
      for (uint64_t* count : {&calls.reads, &calls.hits, &calls.writes})
        *count = std::llround(factor * static_cast<double>(*count));
    }
  }
}

std::string TableOf(const Frame& frame, const Ranking& ranking,
                    const char* heading, size_t rows, size_t columns) {
  Table table({{"reads/s"}, {"hits"}, {"writes/s"}, {heading, Table::kLeft}},
              columns);
  for (size_t rank = 0; rank < std::min(rows, ranking.size()); ++rank) {
    const auto& [name, calls] = ranking[rank];
    table.AddRow(
        {frame.FormatRate(calls.reads),
         calls.reads > 0 ? FormatPercent(Share(calls.hits, calls.reads)) : "-",
         frame.FormatRate(calls.writes), name});
  }
  return "\n" + table.ToString();
}

std::string AsText(const Frame& frame, const TopArguments& arguments,
                   const Terminal& terminal) {
  const Interval& all = frame.interval;
  Table heading({{"", Table::kLeft}}, terminal.columns);
  heading.AddRow({absl::StrCat(
      EscapeForTerminal(arguments.path), ", over ", FormatDuration(all.length),
      frame.sampling > 1
          ? absl::StrCat(", from 1 call in ", FormatCount(frame.sampling))
          : "",
      all.lost > 0 ? absl::StrCat(", events lost: ", FormatCount(all.lost))
                   : "")});
  heading.AddRow({absl::StrCat(
      frame.FormatRate(all.gets), " gets/s",
      all.gets > 0 ? " (" + FormatPercent(Share(all.hits, all.gets)) + " hits)"
                   : "",
      ", ", frame.FormatRate(all.stores), " stores/s, ",
      frame.FormatRate(all.evictions), " evictions/s")});
  const std::string text = heading.ToString();
  const auto& [keys, groups] = frame.rankings;
  if (keys.empty()) {
    return absl::StrCat(text, "\nNo key",
                        arguments.prefix.empty() ? "" : " with that prefix",
                        " was used", HintIfPasted(arguments.prefix), ".\n");
  }
  // The two lines above, two above each table, and one for the cursor.
  const size_t rows = std::max<size_t>(terminal.lines, 10) - 7;
  const size_t for_groups = std::min(groups.size(), rows / 3);
  return text + TableOf(frame, groups, "keys", for_groups, terminal.columns) +
         TableOf(frame, keys, "hottest keys",
                 terminal.takes_escapes ? rows - for_groups : keys.size(),
                 terminal.columns);
}

void AddCalls(const Frame& frame, const Calls& calls, Json& json) {
  json.update(
      {{"reads", calls.reads},
       {"hits", calls.hits},
       {"writes", calls.writes},
       {"hit_ratio",
        calls.reads > 0 ? Json(Share(calls.hits, calls.reads)) : Json()},
       {"reads_per_second", frame.PerSecond(calls.reads)},
       {"writes_per_second", frame.PerSecond(calls.writes)}});
}

std::string AsJson(const Frame& frame) {
  const Interval& all = frame.interval;
  Json json = {{"seconds", all.length.count()},
               {"sampling", frame.sampling},
               {"lost", all.lost},
               {"evictions", all.evictions}};
  AddCalls(frame, {all.gets, all.hits, all.stores}, json);
  json["keys"] = json["prefixes"] = Json::array();
  for (const auto& [key, calls] : frame.rankings.keys)
    AddCalls(frame, calls, json["keys"].emplace_back(Json{{"key", key}}));
  for (const auto& [pattern, calls] : frame.rankings.groups) {
    AddCalls(frame, calls,
             json["prefixes"].emplace_back(Json{
                 {"prefix", keys::PrefixOf(pattern)}, {"pattern", pattern}}));
  }
  return json.dump() + "\n";
}

absl::Status Top(const TopArguments& arguments, Cache& cache, Output& output) {
  const bool refreshes = output.is_terminal() && !arguments.json;
  const Duration length = arguments.length != Duration() || refreshes
                              ? Duration(arguments.length)
                              : kDefaultLength;
  SLABCACHE_ASSIGN_OR_RETURN(
      Follower follower,
      Follower::Start(cache,
                      {.kinds = SLABCACHE_EVENT_HIT | SLABCACHE_EVENT_MISS |
                                SLABCACHE_EVENT_STORE | SLABCACHE_EVENT_TOUCH,
                       .prefix = arguments.prefix,
                       .max_rate = kEventsPerSecond,
                       .sampling = SLABCACHE_SAMPLE_EVENTS},
                      length));
  for (bool is_first = true; !follower.has_ended(); is_first = false) {
    HotKeys hot_keys;
    uint32_t sampling = 1;
    SLABCACHE_ASSIGN_OR_RETURN(
        const Interval interval,
        follower.Follow(refreshes ? kFrameLength : Duration::max(),
                        [&](const CacheEvent& event) {
                          hot_keys.Add(event);
                          sampling = std::max(sampling, event.weight);
                        }));
    // The last frame stays on the screen, so a very short one is skipped.
    if (!is_first && interval.length < kFrameLength / 2) break;
    Frame frame = {interval, std::move(hot_keys).Finish(arguments.keys),
                   sampling};
    if (interval.lost > 0 && arguments.prefix.empty()) MakeUpForLoss(frame);
    const Terminal terminal = Terminal::Of(output);
    if (refreshes) output.Write(terminal.Refresh());
    output.Write(arguments.json ? AsJson(frame)
                                : AsText(frame, arguments, terminal));
    SLABCACHE_RETURN_IF_ERROR(output.Flush());
  }
  return absl::OkStatus();
}

}  // namespace

Action DeclareTop(CLI::App& command) {
  auto arguments = std::make_shared<TopArguments>();
  DeclareFollowing(command, *arguments,
                   "How long to watch (default 5, or on a terminal until "
                   "Ctrl-C)");
  command.add_option("--keys", arguments->keys, "How many keys to list")
      ->check(CLI::Range(1, 10'000))
      ->type_name("N")
      ->capture_default_str();
  command.add_flag("--json", arguments->json, "Print one JSON object");
  return manage::OnFile(arguments, Top);
}

}  // namespace slabcache::tools::watch
