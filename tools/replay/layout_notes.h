#ifndef SLABCACHE_TOOLS_REPLAY_LAYOUT_NOTES_H_
#define SLABCACHE_TOOLS_REPLAY_LAYOUT_NOTES_H_

#include <string>
#include <vector>

#include "tools/replay/layout.h"
#include "tools/replay/sample.h"
#include "tools/replay/trace_options.h"

namespace slabcache::tools::replay {

// The names of the columns that have no role.
std::vector<std::string> UnusedColumns(const Layout& layout,
                                       const Sample& sample);

// What the layout skips, chooses or assumes, for the user to check.
std::vector<std::string> DescribeLayout(const Layout& layout,
                                        const Sample& sample,
                                        const TraceOptions& options);

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_LAYOUT_NOTES_H_
