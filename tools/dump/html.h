#ifndef SLABCACHE_TOOLS_DUMP_HTML_H_
#define SLABCACHE_TOOLS_DUMP_HTML_H_

#include <string>

#include "tools/dump/report.h"

namespace slabcache::tools::dump {

// One page that needs nothing else. Requires a survey with its pages.
std::string HtmlPage(const Report& report);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_HTML_H_
