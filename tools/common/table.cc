#include "tools/common/table.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace slabcache::tools {

Table::Table(std::vector<Column> columns, size_t width)
    : columns_(std::move(columns)), width_(width) {
  std::vector<std::string> headings;
  headings.reserve(columns_.size());
  for (const Column& column : columns_) headings.push_back(column.heading);
  if (!std::ranges::all_of(headings, &std::string::empty)) {
    AddRow(std::move(headings));
  }
}

void Table::AddRow(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  rows_.push_back(std::move(cells));
}

std::string Table::ToString() const {
  std::vector<size_t> widths(columns_.size());
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    std::string line;
    size_t last_cell = 0;
    for (size_t i = 0; i < row.size(); ++i) {
      last_cell = line.size();
      const std::string padding(widths[i] - row[i].size(), ' ');
      if (columns_[i].alignment == kLeft) {
        absl::StrAppend(&line, row[i], padding, "  ");
      } else {
        absl::StrAppend(&line, padding, row[i], "  ");
      }
    }
    absl::StripTrailingAsciiWhitespace(&line);
    if (line.size() > width_) {
      // Both ends of a key tell more than its middle.
      const size_t start = std::min(last_cell, width_ / 3 * 2);
      const size_t cut = start + (width_ - start) / 2 - 1;
      line.replace(cut, line.size() - width_ + 3, "...");
    }
    absl::StrAppend(&text, line, "\n");
  }
  return text;
}

}  // namespace slabcache::tools
