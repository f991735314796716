#ifndef SLABCACHE_TOOLS_REPLAY_TRACE_READER_H_
#define SLABCACHE_TOOLS_REPLAY_TRACE_READER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/common/line_reader.h"
#include "tools/replay/request.h"
#include "tools/replay/twitter_layout.h"

namespace slabcache::tools::replay {

inline constexpr size_t kLongestTraceLine = 4096;

enum class TraceFormat { kAuto, kKeys, kTwitter };

struct TraceOptions {
  TraceFormat format = TraceFormat::kAuto;
  uint64_t value_size = 100;  // For a trace that has only keys.
};

// Turns a trace into batches of requests, in constant memory.
class TraceReader {
 public:
  TraceReader(LineReader& lines, TraceOptions options);

  // Empty at the end. A batch and its keys last until the next call.
  absl::StatusOr<std::span<const Request>> NextBatch();

  // How many lines at the top were taken for a title or a header.
  size_t headings() const { return headings_; }

 private:
  absl::Status ReadFirstLines();
  absl::Status Add(std::string_view line, uint64_t line_number);
  void GiveTtlsToGets();

  LineReader& lines_;
  const TraceOptions options_;
  bool started_ = false;
  size_t headings_ = 0;
  std::optional<TwitterLayout> layout_;  // Empty for a trace of keys.
  std::optional<Duration> latest_ttl_;
  std::vector<Request> batch_;
  std::string keys_;  // Reserved in full, so that views into it stay valid.
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_TRACE_READER_H_
