// Where the lines of a trace have each part of a request. A list of keys is a
// table with one column, and Twitter's traces are one with a fixed header.
#ifndef SLABCACHE_TOOLS_REPLAY_LAYOUT_H_
#define SLABCACHE_TOOLS_REPLAY_LAYOUT_H_

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/replay/fields.h"
#include "tools/replay/trace_options.h"
#include "tools/replay/vocabulary.h"

namespace slabcache::tools::replay {

struct Layout {
  bool Has(Role role) const { return positions[role].has_value(); }
  bool Uses(size_t position) const {
    return std::ranges::count(positions, position) > 0;
  }

  char separator = kNoSeparator;
  size_t preamble_lines = 0;  // Those above the first row.
  size_t width = 1;
  ByRole<std::optional<size_t>> positions = {};
  // In bytes for a size, and in milliseconds for a time.
  ByRole<double> units = {};
  // If so, the fields that a row has too many belong to its key.
  bool is_twitter = false;
  // The user has said that each line is a key, however it looks.
  bool is_verbatim = false;
  // What was skipped, chosen or assumed, for the user to check.
  std::vector<std::string> notes;
};

// From the trace's first lines that are not empty. Where they could be read in
// two ways, it fails and names the option that would settle it.
absl::StatusOr<Layout> FindLayout(std::span<const std::string> lines,
                                  const TraceOptions& options);

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_LAYOUT_H_
