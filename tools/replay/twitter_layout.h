#ifndef SLABCACHE_TOOLS_REPLAY_TWITTER_LAYOUT_H_
#define SLABCACHE_TOOLS_REPLAY_TWITTER_LAYOUT_H_

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/replay/request.h"

namespace slabcache::tools::replay {

// The rows of Twitter's cache traces:
//
//   timestamp, key, key size, value size, client, operation, TTL
//
// Those files leave separators within a key unquoted, so no CSV library reads
// them: here, the fields that a row has too many belong to its key.
class TwitterLayout {
 public:
  explicit TwitterLayout(char separator = ',') : separator_(separator) {}

  // The layout that a trace's first lines suggest, unless they look like keys.
  static std::optional<TwitterLayout> Detect(
      std::span<const std::string> lines);

  // Whether this line, met before the first row, is a title or a header. A
  // header that names every column sets their order.
  bool ReadHeading(std::string_view line);

  // As spreadsheets save an empty row.
  bool IsEmptyRow(std::string_view line) const;

  // The request's key points into the line.
  absl::StatusOr<Request> Parse(std::string_view line);

 private:
  enum Column { kTime, kKey, kKeySize, kValueSize, kOperation, kTtl, kColumns };

  void Split(std::string_view line);

  char separator_;
  size_t width_ = 7;
  std::array<size_t, kColumns> positions_ = {0, 1, 2, 3, 5, 6};
  std::vector<std::string_view> fields_;
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_TWITTER_LAYOUT_H_
