// The three ways to pick a key's node. Each has the same operations:
//   Owner()       the key's node;
//   Successors()  fills in distinct nodes from that one on; returns how many;
//   Shares()      for each node, the fraction of hashes that it owns.
//
// Servers hold data where these functions put it, so their results must never
// change.
#ifndef SLABCACHE_CLUSTER_SCHEMES_H_
#define SLABCACHE_CLUSTER_SCHEMES_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "cluster/continuum.h"
#include "cluster/member.h"

namespace slabcache::internal {

// A node's points depend on its own name and weight alone, so a change to one
// node moves no key between two others.
class Ring {
 public:
  Ring(std::span<const Member> members, uint32_t virtual_nodes);

  size_t Owner(std::string_view key) const;
  size_t Successors(std::string_view key, std::span<size_t> nodes) const;
  std::vector<double> Shares() const { return continuum_.Shares(); }

 private:
  Continuum continuum_;
};

// libmemcached's MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, quirks included.
class Ketama {
 public:
  // On average: a node's share of them follows its share of the weight.
  static constexpr uint32_t kPointsPerNode = 160;

  explicit Ketama(std::span<const Member> members);

  size_t Owner(std::string_view key) const;
  size_t Successors(std::string_view key, std::span<size_t> nodes) const;
  std::vector<double> Shares() const { return continuum_.Shares(); }

 private:
  Continuum continuum_;
};

// Each node in turn owns as many remainders as its weight.
class Modulo {
 public:
  explicit Modulo(std::span<const Member> members);

  size_t Owner(std::string_view key) const;
  size_t Successors(std::string_view key, std::span<size_t> nodes) const;
  std::vector<double> Shares() const;

 private:
  std::vector<uint64_t> ends_;  // The running sums of the weights.
};

uint64_t TotalWeight(std::span<const Member> members);

}  // namespace slabcache::internal

#endif  // SLABCACHE_CLUSTER_SCHEMES_H_
