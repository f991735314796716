#ifndef SLABCACHE_TOOLS_REPLAY_TRACE_OPTIONS_H_
#define SLABCACHE_TOOLS_REPLAY_TRACE_OPTIONS_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "tools/replay/vocabulary.h"

namespace slabcache::tools::replay {

enum class TraceFormat { kAuto, kKeys, kCsv, kTwitter, kOracleGeneral };

// As the choice of a column: the trace is read without it.
inline constexpr char kNoColumn[] = "none";

inline constexpr uint64_t kDefaultValueSize = 100;

// What the user says of a trace. The rest is found from its first lines.
struct TraceOptions {
  bool chooses_columns() const {
    return !std::ranges::all_of(columns, &std::string::empty);
  }

  TraceFormat format = TraceFormat::kAuto;
  std::optional<char> separator = {};
  // Each is a heading, a number from 1, kNoColumn, or empty.
  ByRole<std::string> columns = {};
  std::optional<double> time_unit_ms = {};
  std::optional<uint64_t> value_size = {};  // For a trace that has no sizes.
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_TRACE_OPTIONS_H_
