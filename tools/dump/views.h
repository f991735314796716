// Runs one request of `slabcache dump`.
#ifndef SLABCACHE_TOOLS_DUMP_VIEWS_H_
#define SLABCACHE_TOOLS_DUMP_VIEWS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "tools/common/output.h"

namespace slabcache::tools::dump {

// With no view chosen, it is the summary.
struct DumpRequest {
  std::string path;

  bool all_classes = false;
  bool histograms = false;
  bool prefixes = false;
  std::optional<uint32_t> class_id;
  std::optional<uint32_t> page;
  std::optional<std::string> key;
  bool keys = false;
  bool check = false;
  bool html = false;
  bool prometheus = false;

  bool json = false;
  bool no_keys = false;
  std::string prefix;
  bool values = false;
  bool watch = false;
  double interval_seconds = 1;
  std::optional<uint32_t> frames;
};

absl::Status RunDump(const DumpRequest& request, Output& output);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_VIEWS_H_
