#include "tools/dump/text.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "tools/common/escape.h"
#include "tools/common/table.h"
#include "tools/common/units.h"
#include "tools/dump/key_tables.h"
#include "tools/dump/recoveries.h"

namespace slabcache::tools::dump {
namespace {

constexpr int kWidth = 78;

std::string Label(Use use) {
  return absl::StrReplaceAll(kUseNames[use], {{"_", " "}});
}

// At most seven columns, so that a table's width has a bound.
std::string FormatCompact(double count) {
  if (count < 1e6) return FormatCount(std::llround(count));
  int thousands = 0;
  for (count /= 1e6; count >= 999.5; count /= 1e3) ++thousands;
  return absl::StrFormat("%.3g%c", count, "MGTPEZY"[std::min(thousands, 6)]);
}

std::string WithBoldHeading(const Table& table, const Screen& screen) {
  const std::string text = table.ToString();
  const size_t end = text.find('\n');
  return screen.Bold(text.substr(0, end)) + text.substr(end);
}

std::string Activity(const Report& report) {
  const Survey& survey = report.survey;
  if (!survey.has_counters) {
    return survey.condition == inspection::Condition::kSnapshot
               ? "The file holds no counters or index."
               : "The file holds no counters or index that this build can "
                 "read.";
  }
  const std::optional<Change>& change = report.change;
  const Usage& usage = change ? change->total : survey.total;
  const uint64_t gets = usage.hits + (change ? change->misses : survey.misses);
  auto show = [&change](uint64_t count, std::string_view name) {
    return change ? absl::StrCat(FormatCompact(change->PerSecond(count)), name,
                                 "/s")
                  : absl::StrCat(FormatCompact(count), name);
  };
  return absl::StrCat(show(gets, " gets"), " (",
                      FormatPercent(Share(usage.hits, gets)), " hits), ",
                      show(usage.stores, " stores"), ", ",
                      survey.settings.eviction == Eviction::kNone
                          ? show(usage.refusals, " refusals")
                          : show(usage.evictions, " evictions"));
}

// The first `count` uses, in two columns. Colour adds a bar and its legend.
std::string MemoryBreakdown(const Usage& usage, int count,
                            const Screen& screen) {
  const uint64_t whole =
      std::accumulate(usage.memory.begin(), usage.memory.end(), uint64_t{0});
  auto cell = [&](int number) {
    const auto use = static_cast<Use>(number);
    return absl::StrFormat("%s %-13s%9s %7s",
                           screen.has_color() ? screen.Paint(use, "■") : " ",
                           Label(use), FormatBytes(usage.memory[use]),
                           FormatPercent(Share(usage.memory[use], whole)));
  };
  std::string text;
  uint64_t sum = 0;
  for (int use = 0, drawn = 0; use < count && screen.has_color(); ++use) {
    sum += usage.memory[use];
    std::string blocks;
    for (; drawn < std::lround(kWidth * Share(sum, whole)); ++drawn) {
      blocks += "▄";
    }
    text += screen.Paint(static_cast<Use>(use), blocks);
  }
  const int rows = (count + 1) / 2;
  for (int row = 0; row < rows; ++row) {
    absl::StrAppend(&text, "\n", cell(row));
    if (row + rows < count) absl::StrAppend(&text, "      ", cell(row + rows));
  }
  return text + "\n";
}

// The classes with most pages each have a row, and the others share one.
std::string ClassTable(const Survey& survey,
                       const std::optional<Change>& change, size_t most_rows,
                       const Screen& screen) {
  Table table({{"class"},
               {"chunk"},
               {"pages"},
               {"used"},
               {"free"},
               {"fill"},
               {"waste"},
               {change ? "hits/s" : "hits"},
               {change ? "evicted/s" : "evictions"}});
  auto counter = [&](uint64_t count) -> std::string {
    if (!survey.has_counters) return "-";
    return FormatCompact(change ? change->PerSecond(count) : count);
  };
  auto add = [&](std::string name, std::string chunk, const Usage& usage,
                 const Usage& counters) {
    table.AddRow({std::move(name), std::move(chunk), FormatCompact(usage.pages),
                  FormatCompact(usage.used_chunks),
                  FormatCompact(usage.free_chunks),
                  FormatPercent(usage.fill(), 0), FormatPercent(usage.waste()),
                  counter(counters.hits), counter(counters.evictions)});
  };

  const std::vector<ClassUsage>& classes = survey.classes;
  std::vector<size_t> order(classes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&classes](size_t i) {
    return std::tuple(classes[i].pages, classes[i].evictions, i);
  });
  const size_t shown = order.size() <= most_rows ? order.size() : most_rows - 1;
  std::sort(order.begin(), order.begin() + shown);
  Usage others;
  Usage others_counters;
  for (size_t rank = 0; rank < order.size(); ++rank) {
    const ClassUsage& usage = classes[order[rank]];
    const Usage& counters = change ? change->classes[order[rank]] : usage;
    if (rank < shown) {
      add(absl::StrCat(usage.id), FormatBytes(usage.chunk_size), usage,
          counters);
    } else {
      others += usage;
      others_counters += counters;
    }
  }
  if (shown < order.size()) {
    add(absl::StrCat(order.size() - shown, " more"), "", others,
        others_counters);
  }
  if (classes.size() != 1) {
    add("all", "", survey.total, change ? change->total : survey.total);
  }
  return WithBoldHeading(table, screen);
}

// Only the newest few, so that the summary still fits one screen.
std::string RecoveryLines(const inspection::Recoveries& recoveries,
                          const Screen& screen) {
  if (recoveries.count == 0) return "";
  constexpr size_t kMostLines = 3;
  std::string text = absl::StrCat(screen.Bold("Recoveries: "),
                                  FormatCount(recoveries.count), "\n");
  for (size_t i = 0; i < std::min(recoveries.latest.size(), kMostLines); ++i) {
    const RecoveryWords words = WordsFor(recoveries.latest[i]);
    absl::StrAppend(&text, "  ", words.time, "  ", words.description, "\n");
  }
  return text;
}

// As much of the groups and the largest items as fits in `lines`.
std::string KeyLines(const KeyUsage& usage, size_t lines,
                     const Screen& screen) {
  constexpr size_t kFrame = 2;  // A table's heading, and the line after it.
  constexpr size_t kFewestGroups = 3;
  constexpr size_t kMostGroups = 10;
  constexpr size_t kMostLargest = 3;
  if (usage.groups.empty()) return "";
  const size_t for_largest =
      lines >= 12 && !usage.largest.empty() ? kFrame + kMostLargest : 0;
  const size_t groups = std::clamp(lines - for_largest, kFrame + kFewestGroups,
                                   kFrame + kMostGroups) -
                        kFrame;
  std::string text =
      WithBoldHeading(GroupTable(usage, {groups, kWidth}), screen) + "\n";
  if (for_largest > 0) {
    text +=
        WithBoldHeading(LargestTable(usage, {kMostLargest, kWidth}), screen) +
        "\n";
  }
  return text;
}

using Bars = std::vector<std::pair<std::string, uint64_t>>;

std::string BarChart(std::string title, const Bars& bars,
                     const Screen& screen) {
  constexpr int kLongestBar = 40;
  uint64_t most = 0;
  uint64_t sum = 0;
  for (const auto& [label, items] : bars) {
    most = std::max(most, items);
    sum += items;
  }
  Table table({{std::move(title)}, {"items"}, {"share"}, {"", Table::kLeft}});
  for (const auto& [label, items] : bars) {
    const auto length =
        static_cast<size_t>(std::ceil(kLongestBar * Share(items, most)));
    table.AddRow({label, FormatCount(items), FormatPercent(Share(items, sum)),
                  std::string(length, '#')});
  }
  return WithBoldHeading(table, screen);
}

std::string Histograms(const Survey& survey, uint64_t steps,
                       const Screen& screen) {
  Bars sizes;
  for (const SizeHistogram::Range& range : survey.sizes.Ranges(steps)) {
    sizes.emplace_back("up to " + FormatBytes(range.up_to), range.items);
  }
  Bars ttls = {{"expired", survey.total.expired_items}};
  for (size_t range = 0; range < kTtlRanges.size(); ++range) {
    ttls.emplace_back(kTtlRanges[range].name, survey.ttls.items[range]);
  }
  ttls.emplace_back("never", survey.ttls.never);
  return absl::StrCat(BarChart("    item size", sizes, screen), "\n",
                      BarChart("remaining TTL", ttls, screen));
}

}  // namespace

std::string SummaryText(const Report& report, const Screen& screen, Rows rows) {
  const Survey& survey = report.survey;
  std::string above = absl::StrCat(
      screen.Bold(EscapeForTerminal(report.path)), ": ",
      ConditionName(survey.condition), ", ", FormatCount(survey.total.items),
      survey.total.items == 1 ? " item (" : " items (",
      FormatCount(survey.total.expired_items), " expired) in ",
      FormatBytes(survey.settings.memory_limit), "\n",
      FormatOptions(survey.settings), "\n", Activity(report), "\n",
      MemoryBreakdown(survey.total, kUseCount, screen), "\n");
  std::string below;
  if (std::string diagnosis = report.Diagnosis(); !diagnosis.empty()) {
    if (diagnosis.size() > kWidth)
      diagnosis[diagnosis.rfind(' ', kWidth)] = '\n';
    absl::StrAppend(&below, diagnosis, "\n");
  }
  if (report.advice) {
    absl::StrAppend(&below, screen.Bold("Advice: "), report.Recommendation(),
                    "\n");
  }
  if (report.flush_in_ms) {
    absl::StrAppend(
        &below, screen.Bold("A flush is due"), " in ",
        FormatDuration(std::chrono::milliseconds(*report.flush_in_ms)), ".\n");
  }
  below += RecoveryLines(report.recoveries, screen);

  // Beside those, the class table has a heading, a total and a line after it,
  // and then comes the shell's prompt.
  auto spare_lines = [&] {
    const size_t taken = std::ranges::count(above + below, '\n') + 4;
    return std::max(screen.lines(), taken + 2) - taken;
  };
  above += KeyLines(survey.keys, spare_lines() * 2 / 3, screen);
  const size_t most_rows =
      rows == Rows::kAll ? survey.classes.size() : spare_lines();
  return absl::StrCat(above,
                      ClassTable(survey, report.change, most_rows, screen),
                      survey.classes.size() > most_rows
                          ? "(--classes gives every class a row)\n"
                      : below.empty() ? ""
                                      : "\n",
                      below);
}

std::string KeysText(const Survey& survey, const Screen& screen) {
  return absl::StrCat(WithBoldHeading(GroupTable(survey.keys, {}), screen),
                      "\n",
                      WithBoldHeading(LargestTable(survey.keys, {}), screen));
}

std::string HistogramsText(const Survey& survey, const Screen& screen) {
  return Histograms(survey, /*steps=*/1, screen);
}

std::string ClassText(const Survey& survey, const Screen& screen) {
  const ClassUsage& usage = survey.classes.front();
  std::string text =
      absl::StrCat(ClassTable(survey, std::nullopt, 1, screen),
                   MemoryBreakdown(usage, kIndex, screen), "\n",
                   Histograms(survey, /*steps=*/32, screen), "\n",
                   screen.Bold(absl::StrCat("page:used chunks, of ",
                                            usage.chunks_per_page, " a page")));
  constexpr size_t kPagesPerLine = 6;
  for (size_t i = 0; i < survey.pages.size(); ++i) {
    absl::StrAppendFormat(&text, "%s%7d:%-5d",
                          i % kPagesPerLine == 0 ? "\n" : "",
                          survey.pages[i].page, survey.pages[i].used_chunks);
  }
  return text + "\n";
}

std::string PageText(const PageMap& map, const Screen& screen) {
  std::string text =
      absl::StrCat(screen.Bold(absl::StrCat("page ", map.page)), ": ");
  if (map.use != kPayload) {
    return absl::StrCat(
        text, map.use == kUnusedPages ? "unused" : Label(map.use), "\n");
  }
  absl::StrAppend(&text, "class ", map.id, ", ", FormatCount(map.chunks.size()),
                  " chunks of ", FormatBytes(map.chunk_size), "\n");
  std::vector<std::pair<std::string, std::string>> painted;
  for (const auto& [letter, meaning, use] : kSymbols) {
    const size_t count = std::ranges::count(map.chunks, letter);
    if (count == 0) continue;
    const std::string plain(1, letter);
    painted.emplace_back(plain, screen.Paint(use, plain));
    absl::StrAppendFormat(&text, "%8s  %s %s\n", FormatCount(count),
                          painted.back().second, meaning);
  }
  text += "\n";
  constexpr size_t kChunksPerLine = 64;
  for (size_t first = 0; first < map.chunks.size(); first += kChunksPerLine) {
    absl::StrAppendFormat(
        &text, "%8d  %s\n", first,
        absl::StrReplaceAll(map.chunks.substr(first, kChunksPerLine), painted));
  }
  return text;
}

std::string RecordText(const inspection::Record& record) {
  const std::chrono::milliseconds ttl(record.item.ttl_ms);
  Table table({{"", Table::kLeft}, {"", Table::kLeft}});
  table.AddRow({"key", EscapeForTerminal(record.key)});
  table.AddRow({"class", absl::StrCat(record.id, ", in chunks of ",
                                      FormatBytes(record.chunk_size))});
  table.AddRow(
      {"page", absl::StrCat(record.page, ", chunk ", record.position)});
  table.AddRow({"size", FormatCount(record.item.size) + " B"});
  table.AddRow({"flags", absl::StrCat(record.item.flags)});
  table.AddRow({"cas", absl::StrCat(record.item.cas)});
  table.AddRow(
      {"ttl", ttl.count() == 0 ? "never expires" : FormatDuration(ttl)});
  // Outside the table, which would strip its last blanks.
  return record.value ? absl::StrCat(table.ToString(), "value  ",
                                     EscapeForTerminal(*record.value), "\n")
                      : table.ToString();
}

std::string CheckText(const inspection::CheckResult& result) {
  std::string text = absl::StrCat("ok: no fault found (",
                                  ConditionName(result.condition), ")\n");
  for (const std::string& part : result.checked) {
    absl::StrAppend(&text, "checked: ", part, "\n");
  }
  for (const std::string& part : result.skipped) {
    absl::StrAppend(&text, "skipped: ", part, "\n");
  }
  return text;
}

}  // namespace slabcache::tools::dump
