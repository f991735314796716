#include "tools/replay/oracle_general.h"

#include <bit>
#include <cstring>

namespace slabcache::tools::replay {
namespace {

template <typename Number>
Number NumberAt(std::string_view bytes, size_t offset) {
  static_assert(std::endian::native == std::endian::little);
  Number number;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

}  // namespace

std::optional<OracleRecord> OracleRecord::Decode(std::string_view bytes) {
  // The number of the object's next request, or a mark for "never" or
  // "unknown". No text, and hardly any other data, falls in this range.
  const auto next = NumberAt<int64_t>(bytes, 16);
  constexpr int64_t kMostRequests = int64_t{1} << 44;
  if (next < -2 || (next > kMostRequests && next != INT64_MAX)) {
    return std::nullopt;
  }
  return OracleRecord{NumberAt<uint32_t>(bytes, 0),
                      NumberAt<uint64_t>(bytes, 4),
                      NumberAt<uint32_t>(bytes, 12)};
}

bool LooksLikeOracleGeneral(std::string_view start) {
  size_t records = 0;
  size_t sized = 0;
  size_t steps_back = 0;
  for (uint32_t before = 0; start.size() >= OracleRecord::kSize;
       start.remove_prefix(OracleRecord::kSize)) {
    const std::optional<OracleRecord> record = OracleRecord::Decode(start);
    if (!record) return false;
    ++records;
    sized += record->size > 0;
    steps_back += record->seconds < before;
    before = record->seconds;
  }
  // A plain array of small numbers decodes too, but with no size or order.
  return sized > 0 && 4 * steps_back <= records;
}

}  // namespace slabcache::tools::replay
