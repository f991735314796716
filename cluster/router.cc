// The C interface to routing: checks arguments, then calls a scheme.
#include "slabcache/router.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "cluster/member.h"
#include "cluster/schemes.h"
#include "engine/error.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {
namespace {

using AnyScheme = std::variant<Ring, Ketama, Modulo>;

// Holds a router to 64 MiB, and to about a second of building.
constexpr uint64_t kMaxPoints = uint64_t{1} << 22;

absl::StatusOr<AnyScheme> MakeScheme(std::span<const Member> members,
                                     slabcache_scheme scheme,
                                     uint32_t virtual_nodes) {
  if (scheme != SLABCACHE_RING && virtual_nodes != 0) {
    return absl::InvalidArgumentError(
        "only the ring scheme takes a number of virtual nodes");
  }
  switch (scheme) {
    case SLABCACHE_RING:
      if (virtual_nodes == 0) virtual_nodes = SLABCACHE_DEFAULT_VIRTUAL_NODES;
      if (TotalWeight(members) > kMaxPoints / virtual_nodes) {
        return absl::InvalidArgumentError(absl::StrCat(
            "a total weight of ", TotalWeight(members), " times ",
            virtual_nodes, " virtual nodes exceeds the ring's ", kMaxPoints,
            " points; use smaller weights or fewer virtual nodes"));
      }
      return Ring(members, virtual_nodes);
    case SLABCACHE_KETAMA:
      if (members.size() > kMaxPoints / Ketama::kPointsPerNode) {
        return absl::InvalidArgumentError(
            absl::StrCat("ketama takes at most ",
                         kMaxPoints / Ketama::kPointsPerNode, " nodes"));
      }
      return Ketama(members);
    case SLABCACHE_MODULO:
      return Modulo(members);
  }
  return absl::InvalidArgumentError("the scheme is not ring, ketama or modulo");
}

slabcache_status NullArgument() {
  return Fail(SLABCACHE_INVALID_ARGUMENT, "a required pointer is NULL");
}

}  // namespace
}  // namespace slabcache::internal

namespace internal = slabcache::internal;

struct slabcache_router_t {
  std::vector<internal::Member> members;
  internal::AnyScheme scheme;
  std::vector<double> shares =
      std::visit([](const auto& any) { return any.Shares(); }, scheme);
};

slabcache_status slabcache_router_open(const char* const* nodes, size_t count,
                                       slabcache_scheme scheme,
                                       uint32_t virtual_nodes,
                                       slabcache_router_t** router) {
  if (router == nullptr) return internal::NullArgument();
  *router = nullptr;
  if (nodes == nullptr && count != 0) return internal::NullArgument();
  return internal::Guard([&] {
    auto members = internal::ParseMembers({nodes, count});
    if (!members.ok()) return internal::ToStatus(members.status());
    auto built = internal::MakeScheme(*members, scheme, virtual_nodes);
    if (!built.ok()) return internal::ToStatus(built.status());
    *router = new slabcache_router_t{*std::move(members), *std::move(built)};
    return SLABCACHE_OK;
  });
}

void slabcache_router_close(slabcache_router_t* router) { delete router; }

slabcache_status slabcache_router_node(const slabcache_router_t* router,
                                       size_t index, slabcache_node* node) {
  if (router == nullptr || node == nullptr) return internal::NullArgument();
  if (index >= router->members.size()) return SLABCACHE_NOT_FOUND;
  const internal::Member& member = router->members[index];
  *node = {member.name.c_str(), member.host.c_str(), member.weight,
           member.port};
  return SLABCACHE_OK;
}

slabcache_status slabcache_router_share(const slabcache_router_t* router,
                                        size_t index, double* share) {
  if (router == nullptr || share == nullptr) return internal::NullArgument();
  if (index >= router->shares.size()) return SLABCACHE_NOT_FOUND;
  *share = router->shares[index];
  return SLABCACHE_OK;
}

slabcache_status slabcache_route(const slabcache_router_t* router,
                                 const void* key, size_t key_size,
                                 size_t* index) {
  if (router == nullptr || (key == nullptr && key_size != 0) ||
      index == nullptr) {
    return internal::NullArgument();
  }
  const std::string_view text(static_cast<const char*>(key), key_size);
  *index = std::visit([text](const auto& scheme) { return scheme.Owner(text); },
                      router->scheme);
  return SLABCACHE_OK;
}

slabcache_status slabcache_route_failover(const slabcache_router_t* router,
                                          const void* key, size_t key_size,
                                          size_t* indexes, size_t capacity,
                                          size_t* count) {
  if (router == nullptr || (key == nullptr && key_size != 0) ||
      (indexes == nullptr && capacity != 0) || count == nullptr) {
    return internal::NullArgument();
  }
  const std::string_view text(static_cast<const char*>(key), key_size);
  return internal::Guard([&] {
    *count = std::visit(
        [&](const auto& scheme) {
          return scheme.Successors(text, {indexes, capacity});
        },
        router->scheme);
    return SLABCACHE_OK;
  });
}
