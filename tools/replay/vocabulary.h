// What traces call their columns, their units and their operations.
#ifndef SLABCACHE_TOOLS_REPLAY_VOCABULARY_H_
#define SLABCACHE_TOOLS_REPLAY_VOCABULARY_H_

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tools/replay/request.h"

namespace slabcache::tools::replay {

// What a column may say of a request.
enum Role { kKey, kSize, kTime, kOperation, kTtl, kKeySize, kCount };
inline constexpr std::array kRoles = {kKey, kSize,    kTime, kOperation,
                                      kTtl, kKeySize, kCount};

template <typename T>
using ByRole = std::array<T, kRoles.size()>;

struct RoleTraits {
  const char* name;
  const char* option;
  // In bytes for a size, and in milliseconds for a time.
  double default_unit = 1;
  // Twitter's rows are timestamp, key, key size, value size, client, operation
  // and TTL.
  std::optional<size_t> twitter_position = {};
};

inline constexpr ByRole<RoleTraits> kRoleTraits = {{
    {.name = "key", .option = "--key-column", .twitter_position = 1},
    {.name = "value size", .option = "--size-column", .twitter_position = 3},
    {.name = "timestamp",
     .option = "--time-column",
     .default_unit = 1000,
     .twitter_position = 0},
    {.name = "operation",
     .option = "--operation-column",
     .twitter_position = 5},
    {.name = "TTL",
     .option = "--ttl-column",
     .default_unit = 1000,
     .twitter_position = 6},
    {.name = "key size", .option = "--key-size-column", .twitter_position = 2},
    {.name = "repeat count", .option = "--count-column"},
}};
inline constexpr size_t kTwitterWidth = 7;

// A heading such as "id" or "size" counts only if no other is more exact.
enum class Match { kNone, kLoose, kExact };

Match MatchHeading(std::string_view heading, Role role);

// Whether they differ only in case and punctuation.
bool IsSameHeading(std::string_view one, std::string_view other);

// The unit with which a heading such as "ttl_ms" ends, if it suits the role: in
// bytes for a size, and in milliseconds for a time.
std::optional<double> UnitOfHeading(std::string_view heading, Role role);
// The same for the unit's name alone, in lower case.
std::optional<double> FindUnit(std::string_view name, Role role);

std::optional<Operation> FindOperation(std::string_view name);

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_VOCABULARY_H_
