#include "cluster/continuum.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace slabcache::internal {

Continuum::Continuum(std::vector<Point> points, size_t node_count,
                     Precedes precedes)
    : points_(std::move(points)),
      starts_(2 * std::bit_ceil(points_.size())),
      shift_(32 - std::countr_zero(starts_.size())),
      node_count_(node_count) {
  std::ranges::sort(points_, [precedes](Point a, Point b) {
    return a.position != b.position ? a.position < b.position
                                    : precedes(a.node, b.node);
  });
  points_.push_back({std::numeric_limits<uint32_t>::max(), points_[0].node});
  uint32_t index = 0;
  for (size_t slot = 0; slot < starts_.size(); ++slot) {
    while (points_[index].position >> shift_ < slot) ++index;
    starts_[slot] = index;
  }
}

size_t Continuum::Successors(uint32_t hash, std::span<size_t> nodes) const {
  const size_t wanted = std::min(nodes.size(), node_count_);
  const size_t lap = points_.size() - 1;
  const size_t start = Find(hash);
  std::vector<bool> met(node_count_);
  size_t count = 0;
  for (size_t step = 0; step < lap && count < wanted; ++step) {
    const size_t node = points_[(start + step) % lap].node;
    if (!met[node]) nodes[count++] = node;
    met[node] = true;
  }
  return count;
}

std::vector<double> Continuum::Shares() const {
  std::vector<double> shares(node_count_);
  double previous = -1;
  for (const Point& point : points_) {
    shares[point.node] += (point.position - previous) * 0x1p-32;
    previous = point.position;
  }
  return shares;
}

}  // namespace slabcache::internal
