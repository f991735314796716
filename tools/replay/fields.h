// The fields of one line of a delimited file.
#ifndef SLABCACHE_TOOLS_REPLAY_FIELDS_H_
#define SLABCACHE_TOOLS_REPLAY_FIELDS_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace slabcache::tools::replay {

inline constexpr char kNoSeparator = '\n';  // The whole line is one field.
inline constexpr char kBlanks = ' ';        // Any run of spaces and tabs.

using Fields = std::vector<std::string_view>;

// Each field loses its quotes and the blanks around it. Returns false if a
// quote is still open at the end of the line.
//
// Twitter's traces leave the separators within a key unquoted, so the fields
// must stay views of one line that can be joined again. No CSV library does so.
bool Split(std::string_view line, char separator, Fields& fields);

// The number of fields, less the empty ones with which spreadsheets pad a row.
size_t CountUnpadded(const Fields& fields);

// Whether it is blank, or an empty row as spreadsheets save one.
bool IsEmptyRow(std::string_view line);

// Empty unless the field is a finite number.
std::optional<double> ParseNumber(std::string_view field);

// The field, or its start, for a message.
std::string Quote(std::string_view field);

template <typename... Pieces>
absl::Status BadTrace(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_FIELDS_H_
