// Which keys use the memory: their groups, and the largest items.
#ifndef SLABCACHE_TOOLS_DUMP_KEY_CENSUS_H_
#define SLABCACHE_TOOLS_DUMP_KEY_CENSUS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/inspection/inspector.h"
#include "tools/keys/key_groups.h"

namespace slabcache::tools::dump {

// Items and bytes are counted as in Usage, so the groups add up to its figures.
struct GroupUsage {
  uint64_t expiring_items() const {
    return items - expired_items - items_without_ttl;
  }

  std::string pattern;  // Printable; see KeyGroups::Pattern().
  bool is_remainder = false;
  uint64_t items = 0;
  uint64_t bytes = 0;
  uint64_t expired_items = 0;
  uint64_t items_without_ttl = 0;
  // Of the items that are yet to expire.
  int64_t least_ttl_ms = INT64_MAX;
  int64_t greatest_ttl_ms = 0;
  double sum_of_ttls_ms = 0;
};

struct LargeItem {
  std::string key;
  uint64_t bytes;
  int64_t ttl_ms;  // 0 is never.
};

// Each list has the most bytes first.
struct KeyUsage {
  std::vector<GroupUsage> groups;
  std::vector<LargeItem> largest;
};

// Its memory does not grow with the cache.
class KeyCensus {
 public:
  // Learns the groups from a sample of the cache.
  explicit KeyCensus(const inspection::Inspector& inspector);

  void AddPage(const inspection::PageInfo& page);
  KeyUsage Finish() &&;

 private:
  void AddLargeItem(const inspection::PageInfo& page, uint32_t position);

  const inspection::Inspector& inspector_;
  const keys::KeyGroups groups_;
  KeyUsage usage_;  // Until the end, its groups are in the order of groups_.
  uint64_t bytes_to_beat_ = 0;
};

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_KEY_CENSUS_H_
