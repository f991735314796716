#include "tools/bench/report.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

// In characters: the bytes that continue a UTF-8 sequence take no room.
size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

Row TargetRow(std::string measure, double figure, std::string_view bound,
              double target, int decimals, bool met) {
  return {std::move(measure), absl::StrFormat("%.*f", decimals, figure),
          absl::StrCat(bound, " ", target), met ? "yes" : "**no**"};
}

std::string ProcessorName() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("model name")) continue;
    return std::string(
        absl::StripAsciiWhitespace(line.substr(line.find(':') + 1)));
  }
  return "Unnamed processor";
}

// Such a file lists the choices, with the current one in brackets.
std::string HugePageSetting(const std::string& name) {
  std::ifstream file("/sys/kernel/mm/transparent_hugepage/" + name);
  for (std::string word; file >> word;) {
    if (word.starts_with('[')) return word.substr(1, word.size() - 2);
  }
  return "never";
}

}  // namespace

void PrintHeading(std::string_view title) {
  PrintParagraph(absl::StrCat("## ", title));
}

void PrintParagraph(std::string_view text) {
  absl::PrintF("%s\n\n", text);
  std::fflush(stdout);
}

void PrintTable(const std::vector<Row>& rows) {
  if (rows.size() < 2) return;
  std::vector<size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], Width(row[i]));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - Width(row[i]), ' ');
      absl::StrAppend(&text, "| ", i == 0 ? row[i] + padding : padding + row[i],
                      " ");
    }
    text += "|\n";
    if (&row != &rows[0]) continue;
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppend(&text, "|", std::string(widths[i] + 1, '-'),
                      i == 0 ? "-" : ":");
    }
    text += "|\n";
  }
  text.pop_back();
  PrintParagraph(text);
}

void PrintProgress(std::string_view text) {
  absl::FPrintF(stderr, "%s\n", text);
}

void Targets::AtLeast(std::string measure, double figure, double target,
                      int decimals) {
  rows_.push_back(TargetRow(std::move(measure), figure, "at least", target,
                            decimals, figure >= target));
}

void Targets::AtMost(std::string measure, double figure, double target,
                     int decimals) {
  rows_.push_back(TargetRow(std::move(measure), figure, "at most", target,
                            decimals, figure <= target));
}

std::string DescribeMachine() {
  utsname system;
  uname(&system);
  return absl::StrFormat(
      "%s, %d cores, %s of memory; %s %s on %s; "
      "transparent huge pages: %s, and %s for shared memory.",
      ProcessorName(), std::thread::hardware_concurrency(),
      FormatBytes(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
      system.sysname, system.release, system.machine,
      HugePageSetting("enabled"), HugePageSetting("shmem_enabled"));
}

}  // namespace slabcache::tools
