// Where the lines of a trace have each part of a request. A list of keys is a
// table with one column, and Twitter's traces are one with a fixed header.
#ifndef SLABCACHE_TOOLS_REPLAY_LAYOUT_H_
#define SLABCACHE_TOOLS_REPLAY_LAYOUT_H_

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
  char separator = kNoSeparator;
  size_t headings = 0;  // The lines above the first row.
  size_t width = 1;
  // Whether the fields that a row has too many belong to its key.
  bool key_takes_surplus = false;
  ByRole<std::optional<size_t>> positions = {0};
  // In bytes for a size, and in milliseconds for a time.
  ByRole<double> units = {1, 1, 1000, 1, 1000, 1, 1};
  // What was skipped, chosen or assumed, for the user to check.
  std::vector<std::string> notes;
};

// From the trace's first lines that are not empty. Where they could be read in
// two ways, it fails and names the option that would settle it.
absl::StatusOr<Layout> FindLayout(std::span<const std::string> lines,
                                  const TraceOptions& options);

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_LAYOUT_H_
