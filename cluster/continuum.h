#ifndef SLABCACHE_CLUSTER_CONTINUUM_H_
#define SLABCACHE_CLUSTER_CONTINUUM_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"

namespace slabcache::internal {

// A circle of 2^32 positions with nodes' points on it. A hash belongs to the
// first point at or after it, going round past the top.
//
// Points are spread evenly, so a table on a hash's top bits lands at or just
// before its point. That replaces a binary search, and its mispredicted
// branches, with two loads at any size.
class Continuum {
 public:
  struct Point {
    uint32_t position;
    uint32_t node;
  };

  // Whether one node's point comes before another's at the same position. The
  // loser keeps its point, and so takes over if the winner is removed.
  using Precedes = absl::FunctionRef<bool(uint32_t node, uint32_t other)>;

  // There must be at least one point, and each node must be below `node_count`.
  Continuum(std::vector<Point> points, size_t node_count, Precedes precedes);

  size_t Owner(uint32_t hash) const { return points_[Find(hash)].node; }

  // Fills `nodes` with the distinct nodes met going round from `hash`. Returns
  // how many there were.
  size_t Successors(uint32_t hash, std::span<size_t> nodes) const;

  // For each node, the fraction of the circle that it owns.
  std::vector<double> Shares() const;

 private:
  size_t Find(uint32_t hash) const {
    size_t index = starts_[hash >> shift_];
    // One step is often needed, and a second seldom: take it without a branch.
    index += static_cast<size_t>(points_[index].position < hash);
    while (points_[index].position < hash) ++index;
    return index;
  }

  // By position, then a copy of the first at the top, which closes the circle.
  std::vector<Point> points_;
  // starts_[i] is the first point whose position >> shift_ is at least i.
  std::vector<uint32_t> starts_;
  int shift_;
  size_t node_count_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_CLUSTER_CONTINUUM_H_
