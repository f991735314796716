#include "tools/dump/histograms.h"

#include <algorithm>
#include <bit>

#include "engine/inspection/inspector.h"

namespace slabcache::tools::dump {
namespace {

using inspection::kChunkAlignment;
using inspection::kMaxChunkSize;

constexpr int kCoarseBits = 8;
constexpr uint64_t kLargestSize = uint64_t{1} << 35;

constexpr size_t BinFor(uint64_t size) {
  const uint64_t last = std::clamp<uint64_t>(size, 1, kLargestSize) - 1;
  if (last < kMaxChunkSize) return last / kChunkAlignment;
  const int doublings = std::bit_width(last / kMaxChunkSize) - 1;
  const uint64_t past = (last >> doublings) - kMaxChunkSize;
  return kMaxChunkSize / kChunkAlignment + (doublings << kCoarseBits) +
         past / (kMaxChunkSize >> kCoarseBits);
}

SizeHistogram::Range RangeOf(uint64_t size, uint64_t steps) {
  const uint64_t width =
      std::max<uint64_t>(std::bit_floor(size - 1) / steps, kChunkAlignment);
  const uint64_t up_to = (size + width - 1) / width * width;
  return {up_to - width, up_to};
}

}  // namespace

SizeHistogram::SizeHistogram() : bins_(BinFor(kLargestSize) + 1) {}

void SizeHistogram::Add(uint64_t size) {
  Bin& bin = bins_[BinFor(size)];
  bin.items += 1;
  bin.bytes += size;
}

std::vector<SizeHistogram::Bin> SizeHistogram::Bins() const {
  std::vector<Bin> bins;
  for (const Bin& bin : bins_) {
    if (bin.items > 0) bins.push_back(bin);
  }
  return bins;
}

std::vector<SizeHistogram::Range> SizeHistogram::Ranges(uint64_t steps) const {
  std::vector<Range> ranges;
  for (const Bin& bin : Bins()) {
    if (ranges.empty()) ranges.push_back(RangeOf(bin.mean(), steps));
    while (ranges.back().up_to < bin.mean()) {
      ranges.push_back(RangeOf(ranges.back().up_to + 1, steps));
    }
    ranges.back().items += bin.items;
  }
  return ranges;
}

void TtlHistogram::Add(std::chrono::milliseconds ttl) {
  if (ttl.count() == 0) {
    ++never;
    return;
  }
  size_t range = 0;
  for (const TtlRange& shorter : kTtlRanges) range += ttl > shorter.up_to;
  ++items[range];
}

}  // namespace slabcache::tools::dump
