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

struct RoleWords {
  const char* name;
  const char* option;
};

inline constexpr ByRole<RoleWords> kRoleWords = {{
    {"key", "--key-column"},
    {"value size", "--size-column"},
    {"timestamp", "--time-column"},
    {"operation", "--operation-column"},
    {"TTL", "--ttl-column"},
    {"key size", "--key-size-column"},
    {"repeat count", "--count-column"},
}};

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
