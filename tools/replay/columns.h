// Finds which column of a table holds each part of a request.
#ifndef SLABCACHE_TOOLS_REPLAY_COLUMNS_H_
#define SLABCACHE_TOOLS_REPLAY_COLUMNS_H_

#include "absl/status/statusor.h"
#include "tools/replay/layout.h"
#include "tools/replay/sample.h"
#include "tools/replay/trace_options.h"

namespace slabcache::tools::replay {

// The options decide first, then the headings, and then what the rows hold.
absl::StatusOr<Layout> FindColumns(const Sample& sample,
                                   const TraceOptions& options);

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_COLUMNS_H_
