#ifndef SLABCACHE_TOOLS_ROUTE_SWEEP_H_
#define SLABCACHE_TOOLS_ROUTE_SWEEP_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "tools/common/chart.h"

namespace slabcache::tools::route {

// What each number of virtual nodes buys on the ring, at each cluster size.
//
// One ring's figures depend on chance, so each cell sums up many clusters that
// differ in their hosts' names. No keys are sampled: a node's exact share of
// the ring is both its load and the hits lost when it comes or goes.
class Sweep {
 public:
  explicit Sweep(int clusters);

  std::string ToString() const;
  Chart ToChart() const;

 private:
  static constexpr std::array<uint32_t, 10> kVirtualNodes = {
      1, 2, 5, 10, 20, 50, 100, 160, 200, 500};
  static constexpr std::array<int, 6> kSizes = {3, 5, 10, 20, 50, 100};

  struct Cell {
    double peak_load;  // The busiest node's share over an even one, on average.
    // One change in twenty keeps fewer hits than these.
    double kept_after_adding;
    double kept_after_losing;
  };

  Cell Measure(uint32_t virtual_nodes, int size) const;
  // `ideal` gives the figure for a size of cluster that is split evenly.
  std::string Tabulate(std::string_view title, double Cell::* figure,
                       std::string (*format)(double),
                       double (*ideal)(double size)) const;

  const int clusters_;
  std::array<std::array<Cell, kSizes.size()>, kVirtualNodes.size()> cells_;
};

}  // namespace slabcache::tools::route

#endif  // SLABCACHE_TOOLS_ROUTE_SWEEP_H_
