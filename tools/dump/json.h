// The views for scripts, each as one line of ASCII. Keys, values and the path
// are escaped as on a terminal, so that any bytes survive.
#ifndef SLABCACHE_TOOLS_DUMP_JSON_H_
#define SLABCACHE_TOOLS_DUMP_JSON_H_

#include <string>

#include "engine/inspection/inspector.h"
#include "tools/dump/page_map.h"
#include "tools/dump/report.h"

namespace slabcache::tools::dump {

std::string SummaryJson(const Report& report);
// The summary, and what else the HTML page draws.
std::string DrawingJson(const Report& report);
// Requires a survey of one class, with its pages.
std::string ClassJson(const Survey& survey);
std::string PageJson(const PageMap& map);
std::string RecordJson(const inspection::Record& record);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_JSON_H_
