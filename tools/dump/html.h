#ifndef SLABCACHE_TOOLS_DUMP_HTML_H_
#define SLABCACHE_TOOLS_DUMP_HTML_H_

#include <string>

#include "tools/dump/report.h"
#include "tools/dump/subject.h"

namespace slabcache::tools::dump {

// One page that needs nothing else. Requires a survey with its pages.
std::string HtmlPage(const Report& report, const Core& core);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_HTML_H_
