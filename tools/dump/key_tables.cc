#include "tools/dump/key_tables.h"

#include <algorithm>
#include <chrono>
#include <string>

#include "absl/strings/str_cat.h"
#include "tools/common/counts.h"
#include "tools/common/escape.h"
#include "tools/common/units.h"

namespace slabcache::tools::dump {
namespace {

std::string FormatTtl(int64_t ttl_ms) {
  return ttl_ms == 0 ? "never"
                     : FormatDuration(std::chrono::milliseconds(ttl_ms));
}

// From the soonest to the latest.
std::string FormatTtls(const GroupUsage& group) {
  if (group.expiring_items() == 0) {
    return group.items_without_ttl > 0 ? "never" : "expired";
  }
  const int64_t latest =
      group.items_without_ttl > 0 ? 0 : group.greatest_ttl_ms;
  if (latest != 0 && latest - group.least_ttl_ms <= latest / 50)
    return FormatTtl(latest);
  return FormatTtl(group.least_ttl_ms) + " to " + FormatTtl(latest);
}

}  // namespace

Table GroupTable(const KeyUsage& usage, TableLimits limits) {
  Table table(
      {{"items"}, {"bytes"}, {"share"}, {"expires in"}, {"keys", Table::kLeft}},
      limits.columns);
  const std::vector<GroupUsage>& groups = usage.groups;
  uint64_t all_bytes = 0;
  for (const GroupUsage& group : groups) all_bytes += group.bytes;
  auto add = [&](const GroupUsage& group, const std::string& ttls) {
    table.AddRow({FormatCount(group.items), FormatBytes(group.bytes),
                  FormatPercent(Share(group.bytes, all_bytes)), ttls,
                  group.pattern + (group.is_remainder ? " (others)" : "")});
  };
  const size_t shown =
      groups.size() <= limits.rows ? groups.size() : limits.rows - 1;
  GroupUsage others = {
      absl::StrCat("(", groups.size() - shown, " more; see --prefixes)")};
  for (size_t rank = 0; rank < groups.size(); ++rank) {
    if (rank < shown) {
      add(groups[rank], FormatTtls(groups[rank]));
    } else {
      others.items += groups[rank].items;
      others.bytes += groups[rank].bytes;
    }
  }
  if (others.items > 0) add(others, "");
  return table;
}

Table LargestTable(const KeyUsage& usage, TableLimits limits) {
  Table table({{"bytes"}, {"expires in"}, {"largest items", Table::kLeft}},
              limits.columns);
  for (size_t i = 0; i < std::min(usage.largest.size(), limits.rows); ++i) {
    const auto& [key, bytes, ttl_ms] = usage.largest[i];
    table.AddRow(
        {FormatBytes(bytes), FormatTtl(ttl_ms), EscapeForTerminal(key)});
  }
  return table;
}

}  // namespace slabcache::tools::dump
