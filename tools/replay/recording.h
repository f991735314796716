// Reads what `slabcache record` writes. That is what one cache saw, so some
// rows are effects of its size, and say nothing of what another would have
// done.
#ifndef SLABCACHE_TOOLS_REPLAY_RECORDING_H_
#define SLABCACHE_TOOLS_REPLAY_RECORDING_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "tools/replay/fields.h"
#include "tools/replay/request.h"

namespace slabcache::tools::replay {

class RecordingParser {
 public:
  // Empty unless the line is a recording's header.
  static std::optional<RecordingParser> ForHeader(std::string_view line);

  // The result is empty if the row asks nothing of a cache. Its key points into
  // the line.
  absl::Status Parse(std::string_view line, std::optional<Request>& result);

  // Of the events so far, the share that the recorder missed.
  double lost_share() const;
  // At the end: anything that makes the result less exact.
  std::optional<std::string> Note() const;

 private:
  explicit RecordingParser(char separator) : separator_(separator) {}

  absl::Status ReadRow(Request& request) const;
  void Count(std::string_view event, uint64_t weight);
  // Refines the request by what came before it.
  void Interpret(Request& request);
  Duration WholeTtl(Duration left) const;

  char separator_;
  Fields fields_;
  bool is_cut_short_ = false;
  // Hashes of the keys whose miss awaits its fill. A collision forgets one.
  std::vector<size_t> missed_ = std::vector<size_t>(size_t{1} << 16);
  // The keys so far, by hash. A collision makes a new key seem to be old.
  std::vector<bool> seen_ = std::vector<bool>(size_t{1} << 26);
  // Each key's hash, plus invalidations_ as it was at the key's last use. A
  // collision makes it seem that a tag has been invalidated since.
  std::vector<size_t> last_uses_ = std::vector<size_t>(size_t{1} << 20);
  uint64_t invalidations_ = 0;
  bool has_invalidated_items_ = false;
  uint64_t earlier_items_ = 0;
  uint64_t stores_ = 0;
  bool began_full_ = false;
  std::set<Duration> fill_ttls_;
  uint64_t rows_ = 0;
  uint64_t lost_ = 0;
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_RECORDING_H_
