#ifndef SLABCACHE_TOOLS_REPLAY_ROW_PARSER_H_
#define SLABCACHE_TOOLS_REPLAY_ROW_PARSER_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "tools/replay/fields.h"
#include "tools/replay/layout.h"
#include "tools/replay/request.h"

namespace slabcache::tools::replay {

// Turns the rows of a text trace into requests.
class RowParser {
 public:
  // `value_size` is for a layout that has no sizes.
  RowParser(Layout layout, uint64_t value_size);

  // The request's key points into the line.
  absl::Status Parse(std::string_view line, Request& request);

 private:
  bool Has(Role role) const { return layout_.positions[role].has_value(); }
  std::string_view Field(Role role) const;
  absl::Status SplitRow(std::string_view line);
  absl::Status ReadKey(std::string_view& key) const;
  absl::Status ReadTime(Duration& time) const;
  // In bytes or milliseconds. An absent column leaves `amount` as it is.
  absl::Status ReadAmount(Role role, uint64_t& amount) const;
  absl::Status BadField(Role role, const char* expected) const;

  const Layout layout_;
  const uint64_t value_size_;
  size_t fewest_fields_ = 0;
  Fields fields_;
  size_t surplus_ = 0;  // The fields that this row has too many.
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_ROW_PARSER_H_
