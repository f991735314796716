#ifndef SLABCACHE_TOOLS_BENCH_TIMING_H_
#define SLABCACHE_TOOLS_BENCH_TIMING_H_

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"

namespace slabcache::tools {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

inline double GeometricMean(const std::vector<double>& values) {
  double sum = 0;
  for (double value : values) sum += std::log(value);
  return std::exp(sum / values.size());
}

// Repeated measurements of one figure.
class Samples {
 public:
  void Add(double value) {
    values_.insert(std::ranges::upper_bound(values_, value), value);
  }

  double median() const {
    const size_t size = values_.size();
    return (values_[(size - 1) / 2] + values_[size / 2]) / 2;
  }

  // The median, and half the distance from the least to the greatest.
  std::string ToString(int decimals = 1) const {
    if (values_.size() == 1) return absl::StrFormat("%.*f", decimals, median());
    const double range = values_.back() - values_.front();
    return absl::StrFormat("%.*f ±%.0f%%", decimals, median(),
                           range == 0 ? 0 : 50 * range / median());
  }

  std::string MiddleHalf() const {
    const size_t quarter = values_.size() / 4;
    return absl::StrFormat("%.0f to %.0f", values_[quarter],
                           values_.rbegin()[quarter]);
  }

 private:
  std::vector<double> values_;  // Sorted.
};

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_TIMING_H_
