#include "cluster/schemes.h"

#include <md5.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "cluster/continuum.h"
#include "cluster/member.h"

namespace slabcache::internal {
namespace {

uint32_t RingPosition(std::string_view text) {
  return static_cast<uint32_t>(XXH3_64bits(text.data(), text.size()) >> 32);
}

std::vector<Continuum::Point> RingPoints(std::span<const Member> members,
                                         uint32_t virtual_nodes) {
  std::vector<Continuum::Point> points;
  points.reserve(TotalWeight(members) * virtual_nodes + 1);
  for (uint32_t node = 0; node < members.size(); ++node) {
    const Member& member = members[node];
    for (uint32_t i = 0; i < member.weight * virtual_nodes; ++i) {
      points.push_back({RingPosition(absl::StrCat(member.name, "-", i)), node});
    }
  }
  return points;
}

// The MD5 digest as four little-endian words. Those are the state that padding
// leaves, so MD5Final()'s trip through bytes is not needed.
std::array<uint32_t, 4> KetamaPositions(std::string_view text) {
  MD5_CTX context;
  MD5Init(&context);
  MD5Update(&context, reinterpret_cast<const uint8_t*>(text.data()),
            text.size());
  MD5Pad(&context);
  return std::to_array(context.state);
}

std::vector<Continuum::Point> KetamaPoints(std::span<const Member> members) {
  const auto total_weight = static_cast<float>(TotalWeight(members));
  const auto node_count = static_cast<float>(members.size());
  const std::string default_port = absl::StrCat(":", kDefaultPort);
  std::vector<Continuum::Point> points;
  for (uint32_t node = 0; node < members.size(); ++node) {
    // Every step is in single precision and in this order, as in libmemcached.
    // Its rounding gives each of 25 equal nodes 39 digests rather than 40.
    const float share = static_cast<float>(members[node].weight) / total_weight;
    const auto digests =
        static_cast<uint32_t>(share * Ketama::kPointsPerNode / 4 * node_count);
    const std::string_view name =
        absl::StripSuffix(std::string_view(members[node].name), default_port);
    for (uint32_t i = 0; i < digests; ++i) {
      for (uint32_t position : KetamaPositions(absl::StrCat(name, "-", i))) {
        points.push_back({position, node});
      }
    }
  }
  return points;
}

}  // namespace

// Names decide a shared position, so that the order of the list cannot.
Ring::Ring(std::span<const Member> members, uint32_t virtual_nodes)
    : continuum_(RingPoints(members, virtual_nodes), members.size(),
                 [members](uint32_t node, uint32_t other) {
                   return members[node].name < members[other].name;
                 }) {}

size_t Ring::Owner(std::string_view key) const {
  return continuum_.Owner(RingPosition(key));
}

size_t Ring::Successors(std::string_view key, std::span<size_t> nodes) const {
  return continuum_.Successors(RingPosition(key), nodes);
}

Ketama::Ketama(std::span<const Member> members)
    : continuum_(KetamaPoints(members), members.size(), std::less<>()) {}

size_t Ketama::Owner(std::string_view key) const {
  return continuum_.Owner(KetamaPositions(key)[0]);
}

size_t Ketama::Successors(std::string_view key, std::span<size_t> nodes) const {
  return continuum_.Successors(KetamaPositions(key)[0], nodes);
}

Modulo::Modulo(std::span<const Member> members) {
  uint64_t end = 0;
  for (const Member& member : members) ends_.push_back(end += member.weight);
}

size_t Modulo::Owner(std::string_view key) const {
  const uint64_t remainder = XXH3_64bits(key.data(), key.size()) % ends_.back();
  if (ends_.back() == ends_.size()) return remainder;  // Every weight is 1.
  return std::ranges::upper_bound(ends_, remainder) - ends_.begin();
}

size_t Modulo::Successors(std::string_view key, std::span<size_t> nodes) const {
  const size_t owner = Owner(key);
  const size_t count = std::min(nodes.size(), ends_.size());
  for (size_t i = 0; i < count; ++i) nodes[i] = (owner + i) % ends_.size();
  return count;
}

std::vector<double> Modulo::Shares() const {
  std::vector<double> shares(ends_.size());
  std::adjacent_difference(ends_.begin(), ends_.end(), shares.begin());
  for (double& share : shares) share /= static_cast<double>(ends_.back());
  return shares;
}

uint64_t TotalWeight(std::span<const Member> members) {
  uint64_t total = 0;
  for (const Member& member : members) total += member.weight;
  return total;
}

}  // namespace slabcache::internal
