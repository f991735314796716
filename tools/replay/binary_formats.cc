#include "tools/replay/binary_formats.h"

#include <bit>
#include <cstring>
#include <initializer_list>

namespace slabcache::tools::replay {
namespace {

template <typename Number>
Number NumberAt(std::string_view bytes, size_t offset) {
  static_assert(std::endian::native == std::endian::little);
  Number number;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

std::optional<BinaryRecord> DecodeOracleGeneral(std::string_view bytes) {
  // The number of the object's next request, or a mark for "never" or
  // "unknown". No text, and hardly any other data, falls in this range.
  const auto next = NumberAt<int64_t>(bytes, 16);
  constexpr int64_t kMostRequests = int64_t{1} << 44;
  if (next < -2 || (next > kMostRequests && next != INT64_MAX)) {
    return std::nullopt;
  }
  return BinaryRecord{NumberAt<uint32_t>(bytes, 0),
                      NumberAt<uint64_t>(bytes, 4),
                      NumberAt<uint32_t>(bytes, 12)};
}

// A vscsi record is one SCSI command to a virtual disk. Its object is the first
// block's number, and the high byte of a 16-bit field gives its version.
std::optional<BinaryRecord> DecodeVscsi1(std::string_view bytes) {
  if (NumberAt<uint16_t>(bytes, 14) >> 8 != 1) return std::nullopt;
  return BinaryRecord{NumberAt<uint64_t>(bytes, 24),
                      NumberAt<uint64_t>(bytes, 16),
                      NumberAt<uint32_t>(bytes, 4)};
}

std::optional<BinaryRecord> DecodeVscsi2(std::string_view bytes) {
  if (NumberAt<uint16_t>(bytes, 2) >> 8 != 2) return std::nullopt;
  return BinaryRecord{NumberAt<uint64_t>(bytes, 24),
                      NumberAt<uint64_t>(bytes, 16),
                      NumberAt<uint32_t>(bytes, 8)};
}

constexpr BinaryFormat kVscsi1 = {"vscsi", 32, DecodeVscsi1};
constexpr BinaryFormat kVscsi2 = {"vscsi", 40, DecodeVscsi2};

bool LooksLike(const BinaryFormat& format, std::string_view start) {
  size_t records = 0;
  size_t sized = 0;
  size_t steps_back = 0;
  for (uint64_t before = 0; start.size() >= format.record_size;
       start.remove_prefix(format.record_size)) {
    const std::optional<BinaryRecord> record = format.decode(start);
    if (!record) return false;
    ++records;
    sized += record->size > 0;
    steps_back += record->time < before;
    before = record->time;
  }
  // A plain array of small numbers decodes too, but with no size or order.
  return sized > 0 && 4 * steps_back <= records;
}

}  // namespace

const BinaryFormat kOracleGeneral = {"oracleGeneral", 24, DecodeOracleGeneral};

const BinaryFormat* FindBinaryFormat(std::string_view start) {
  // A version's byte is weak evidence, but no text has NUL bytes.
  if (start.find('\0') == std::string_view::npos) return nullptr;
  for (const BinaryFormat* format : {&kOracleGeneral, &kVscsi2, &kVscsi1}) {
    if (LooksLike(*format, start)) return format;
  }
  return nullptr;
}

}  // namespace slabcache::tools::replay
