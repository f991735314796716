#include "tools/replay/layout.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "tools/replay/columns.h"
#include "tools/replay/layout_notes.h"
#include "tools/replay/sample.h"

namespace slabcache::tools::replay {
namespace {

constexpr char kSeparators[] = {'\t', ',', ';', '|', kBlanks};

// One for each separator that divides the lines, the most convincing first.
std::vector<Sample> Divide(std::span<const std::string> lines,
                           const TraceOptions& options) {
  if (options.separator) return {Sample(lines, *options.separator, options)};
  auto evidence = [](const Sample& sample) {
    return std::pair(sample.known_names(), sample.HasTwitterRows());
  };
  std::vector<Sample> samples;
  for (const char separator : kSeparators) {
    Sample sample(lines, separator, options);
    if (!sample.IsDivided()) continue;
    const auto place = std::ranges::upper_bound(samples, evidence(sample),
                                                std::greater(), evidence);
    samples.insert(place, std::move(sample));
  }
  return samples;
}

// Reads each line as one key. `column` is the lines as a table of one column,
// or null if not even a header is to be looked for.
Layout WholeLines(const Sample* column, std::span<const Sample> samples,
                  const TraceOptions& options) {
  Layout layout = {.is_verbatim = column == nullptr};
  layout.positions[kKey] = 0;
  if (column != nullptr) {
    layout.preamble_lines = column->preamble_lines();
    layout.notes = DescribeLayout(layout, *column, options);
  }
  if (!std::ranges::all_of(samples, &Sample::HasFixedStart)) {
    layout.notes.emplace_back(
        "read each whole line as one key, though it has several fields");
  }
  return layout;
}

}  // namespace

absl::StatusOr<Layout> FindLayout(std::span<const std::string> lines,
                                  const TraceOptions& options) {
  if (lines.empty() ||
      (options.separator == kNoSeparator && !options.chooses_columns())) {
    return WholeLines(nullptr, {}, options);
  }
  std::vector<Sample> samples = Divide(lines, options);
  // A table read as keys would have few that repeat, and so a false hit ratio.
  const bool is_table = std::ranges::any_of(samples, &Sample::IsSurelyTable);
  if (options.format == TraceFormat::kKeys) {
    if (!is_table) return WholeLines(nullptr, samples, options);
    return BadTrace(
        "it is a table, not a list of keys; leave out --format keys, or use "
        "--separator none if each whole line really is one key");
  }
  if (!options.separator && lines.back().starts_with("{\"")) {
    return BadTrace(
        "it is JSON; turn it into CSV, or use --format keys if each whole line "
        "is one key");
  }
  const Sample column(lines, kNoSeparator, options);
  if (options.format == TraceFormat::kAuto && !options.separator &&
      !options.chooses_columns()) {
    if ((!column.header().empty() && !is_table) ||
        std::ranges::all_of(samples, &Sample::IsLikelyKeys)) {
      return WholeLines(&column, samples, options);
    }
    std::erase_if(samples, std::mem_fn(&Sample::IsLikelyKeys));
  }
  if (samples.empty()) {
    samples.push_back(options.format == TraceFormat::kTwitter
                          ? Sample(lines, ',', options)
                          : column);
  }
  const Sample& best = samples.front();
  if (samples.size() > 1 && samples[1].separator() != kBlanks &&
      best.known_names() == 0 && !best.HasTwitterRows() &&
      options.chooses_columns()) {
    return BadTrace("the fields may be separated by ",
                    Quote(std::string(1, best.separator())), " or by ",
                    Quote(std::string(1, samples[1].separator())),
                    "; choose one with --separator");
  }
  return FindColumns(best, options);
}

}  // namespace slabcache::tools::replay
