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
#include "tools/replay/binary_formats.h"
#include "tools/replay/fills.h"
#include "tools/replay/layout.h"
#include "tools/replay/recording.h"
#include "tools/replay/request.h"
#include "tools/replay/row_parser.h"
#include "tools/replay/timeline.h"
#include "tools/replay/trace_options.h"

namespace slabcache::tools::replay {

inline constexpr size_t kLongestTraceLine = size_t{2} * SLABCACHE_MAX_KEY_SIZE;

// Turns a trace into batches of requests, in constant memory.
class TraceReader {
 public:
  TraceReader(LineReader& input, TraceOptions options);

  // Empty at the end. A batch and its keys last until the next call.
  absl::StatusOr<std::span<const Request>> NextBatch();

  // At the end: what was skipped, chosen or assumed, for the user to check.
  std::vector<std::string> Notes() const;
  double lost_share() const {
    return recording_ ? recording_->lost_share() : 0;
  }

 private:
  absl::Status Start();
  absl::Status ReadSample();
  // Returns how many of the lines come before the rows.
  absl::StatusOr<size_t> ChooseParser(const std::vector<std::string>& lines);
  absl::Status ReadRows();
  absl::Status ReadRecords();
  std::optional<std::string_view> NextLine();
  absl::Status AddRow(std::string_view line, uint64_t line_number);
  void Add(Request request);
  bool IsBatchFull() const;
  bool IsCommentOrHeader(std::string_view line) const;
  absl::Status Error(std::string_view reason) const;

  LineReader& input_;
  const TraceOptions options_;
  bool started_ = false;
  // Once it has started, exactly one of these three is set.
  const BinaryFormat* binary_ = nullptr;
  std::optional<RowParser> parser_;
  std::optional<RecordingParser> recording_;
  std::string header_;  // Recurs where files were joined.
  Layout layout_;
  uint64_t records_ = 0;
  uint64_t empty_records_ = 0;
  Fills fills_;
  Timeline timeline_;
  std::vector<Request> batch_;
  std::string keys_;  // Reserved in full, so that views into it stay valid.
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_TRACE_READER_H_
