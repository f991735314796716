// libCacheSim's binary format, oracleGeneral: packed little-endian records with
// no header or signature.
#ifndef SLABCACHE_TOOLS_REPLAY_ORACLE_GENERAL_H_
#define SLABCACHE_TOOLS_REPLAY_ORACLE_GENERAL_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace slabcache::tools::replay {

struct OracleRecord {
  static constexpr size_t kSize = 24;

  // Takes kSize bytes. Empty if they cannot be a record.
  static std::optional<OracleRecord> Decode(std::string_view bytes);

  uint32_t seconds;
  uint64_t object;
  uint32_t size;
};

// Whether a file that starts so is of this format, and not text or another.
bool LooksLikeOracleGeneral(std::string_view start);

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_ORACLE_GENERAL_H_
