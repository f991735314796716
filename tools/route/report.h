#ifndef SLABCACHE_TOOLS_ROUTE_REPORT_H_
#define SLABCACHE_TOOLS_ROUTE_REPORT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "slabcache/routing.h"

namespace slabcache::tools::route {

struct NamedScheme {
  std::string name;
  RouterOptions options;
};

// Removal comes first, so a node in both lists changes its weight.
struct Change {
  std::vector<std::string> nodes;
  std::vector<std::string> removed;
  std::vector<std::string> added;
};

// Counts where keys go under each scheme, before and after a change.
class Report {
 public:
  static absl::StatusOr<Report> Open(const Change& change,
                                     const std::vector<NamedScheme>& schemes);

  void Count(std::string_view key);
  uint64_t keys() const { return keys_; }

  // At least one key must have been counted.
  std::string ToString() const;

 private:
  // A node of either list. Its weight is 0 in a list that lacks it.
  struct Row {
    std::string name;
    uint32_t weight_before = 0;
    uint32_t weight_after = 0;

    bool changed() const { return weight_before != weight_after; }
  };
  // One list under one scheme.
  struct Side {
    Router router;
    std::vector<size_t> rows = {};    // By node.
    std::vector<uint64_t> keys = {};  // By row.

    // Returns the key's row.
    size_t Count(std::string_view key);
  };
  struct Tally {
    std::string scheme;
    Side before;
    std::optional<Side> after = {};  // If there is a change.
    uint64_t moved = 0;
    uint64_t moved_needlessly = 0;
  };

  void ListRows();
  std::string Shares() const;
  std::string Moves() const;
  std::string Percent(uint64_t keys) const;

  std::vector<Row> rows_;
  std::vector<Tally> tallies_;
  uint64_t keys_ = 0;
};

}  // namespace slabcache::tools::route

#endif  // SLABCACHE_TOOLS_ROUTE_REPORT_H_
