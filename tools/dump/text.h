// The views as people read them, at most 80 columns wide.
#ifndef SLABCACHE_TOOLS_DUMP_TEXT_H_
#define SLABCACHE_TOOLS_DUMP_TEXT_H_

#include <string>

#include "engine/inspection/inspector.h"
#include "tools/dump/page_map.h"
#include "tools/dump/report.h"
#include "tools/dump/screen.h"

namespace slabcache::tools::dump {

// To fit one screen, the classes with fewest pages may share a row.
enum class Rows { kOneScreen, kAll };

std::string SummaryText(const Report& report, const Screen& screen, Rows rows);
std::string KeysText(const Survey& survey, const Screen& screen);
std::string HistogramsText(const Survey& survey, const Screen& screen);
// Requires a survey of one class, with its pages.
std::string ClassText(const Survey& survey, const Screen& screen);
std::string PageText(const PageMap& map, const Screen& screen);
std::string RecordText(const inspection::Record& record);
std::string CheckText(const inspection::CheckResult& result);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_TEXT_H_
