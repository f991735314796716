#ifndef SLABCACHE_CLUSTER_MEMBER_H_
#define SLABCACHE_CLUSTER_MEMBER_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace slabcache::internal {

inline constexpr uint16_t kDefaultPort = 11211;

// One node of a cluster, as its list describes it.
struct Member {
  std::string name;  // "HOST:PORT", with the host as it was written.
  std::string host;  // Without an IPv6 address's brackets.
  uint16_t port = kDefaultPort;
  uint32_t weight = 1;
};

// Reads a list of "HOST[:PORT[:WEIGHT]]". The result is not empty, and names no
// node twice.
absl::StatusOr<std::vector<Member>> ParseMembers(
    std::span<const char* const> texts);

}  // namespace slabcache::internal

#endif  // SLABCACHE_CLUSTER_MEMBER_H_
