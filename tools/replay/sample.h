#ifndef SLABCACHE_TOOLS_REPLAY_SAMPLE_H_
#define SLABCACHE_TOOLS_REPLAY_SAMPLE_H_

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "tools/replay/fields.h"
#include "tools/replay/trace_options.h"

namespace slabcache::tools::replay {

// A trace's first lines as one separator divides them, and what they look like
// then. It holds views of the lines.
class Sample {
 public:
  Sample(std::span<const std::string> lines, char separator,
         const TraceOptions& options);

  char separator() const { return separator_; }
  // The lines above the first row. The last of them may be the header.
  size_t preamble_lines() const { return preamble_lines_; }
  const Fields& header() const { return header_; }
  const std::vector<Fields>& rows() const { return rows_; }
  // That of the header, or else of most rows.
  size_t width() const { return width_; }
  // How many columns the header names in a way that is known or was chosen.
  size_t known_names() const { return known_names_; }

  // For messages: a column's heading or number, and a list of them all.
  std::string Name(size_t column) const;
  std::string ListColumns() const;

  // Whether the separator divides the lines at all.
  bool IsDivided() const { return known_names_ > 0 || is_divided_; }
  bool HasTwitterRows() const;
  // Whether a line is surely more than a key: there is a header, or a column
  // of times or operations.
  bool IsSurelyTable() const;
  // Whether all but the last field is the same text, as in "user|1", "user|2".
  bool HasFixedStart() const;
  // Whether the separator is most likely a part of each key.
  bool IsLikelyKeys() const;
  bool HasMixedOperations(size_t column) const;
  // Whether the column may hold dates as a spreadsheet counts them, in days.
  bool MayBeDayNumbers(size_t column) const;
  // Whether the column counts the rows, and so would never repeat as a key.
  bool IsRowNumber(size_t column) const;

 private:
  void FindHeader(std::span<const std::string> lines,
                  const TraceOptions& options);
  void FindKeyHeader(const TraceOptions& options);
  void SkipUnknownPreamble(std::span<const std::string> lines);
  // Of the rows that have it.
  Fields Column(size_t column) const;

  char separator_;
  std::vector<Fields> rows_;
  Fields header_;
  size_t preamble_lines_ = 0;
  size_t width_ = 1;
  size_t known_names_ = 0;
  bool is_divided_ = false;
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_SAMPLE_H_
