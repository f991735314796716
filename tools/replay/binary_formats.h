// The binary formats of libCacheSim's traces, oracleGeneral and vscsi. Both are
// packed little-endian records, with no header or signature.
#ifndef SLABCACHE_TOOLS_REPLAY_BINARY_FORMATS_H_
#define SLABCACHE_TOOLS_REPLAY_BINARY_FORMATS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace slabcache::tools::replay {

struct BinaryRecord {
  uint64_t time;  // In the format's own unit.
  uint64_t object;
  uint32_t size;
};

struct BinaryFormat {
  const char* name;
  size_t record_size;
  // Takes record_size bytes. Empty if they cannot be a record.
  std::optional<BinaryRecord> (*decode)(std::string_view bytes);
};

extern const BinaryFormat kOracleGeneral;

// The format of a file that begins with these bytes, or null if it has none.
const BinaryFormat* FindBinaryFormat(std::string_view start);

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_BINARY_FORMATS_H_
