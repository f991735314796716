# Sets page_files to the source that BUILD.bazel's rule of that name writes.
set(page_files "${PROJECT_BINARY_DIR}/page_files.cc")
foreach(kind html css js)
  set(file "${CMAKE_CURRENT_LIST_DIR}/page/page.${kind}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" ${kind})
  string(STRIP "${${kind}}" ${kind})
endforeach()
file(CONFIGURE OUTPUT "${page_files}" @ONLY CONTENT [[
#include "tools/dump/page_files.h"
const char slabcache::tools::dump::kPageMarkup[] = R"page(@html@)page";
const char slabcache::tools::dump::kPageStyle[] = R"page(@css@)page";
const char slabcache::tools::dump::kPageScript[] = R"page(@js@)page";
]])
