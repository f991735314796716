#include "slab/size_classes.h"

#include <algorithm>
#include <functional>

#include "platform/atomic.h"
#include "platform/bits.h"

namespace slabcache::internal {
namespace {

constexpr uint32_t kBatchBytes = 6 * 1024;
constexpr uint32_t kLargestBatch = 32;

uint32_t AlignDown(uint32_t size) { return size - size % kChunkAlignment; }

// The largest size of which a page holds just as many.
uint32_t Stretch(uint32_t page_size, uint32_t size) {
  return std::min(AlignDown(page_size / (page_size / size)), kMaxChunkSize);
}

// An eighth of a page keeps the waste at a page's end under an eighth. Small
// pages go further, so that values of a few KiB still take one chunk.
uint32_t LargestChunk(uint32_t page_size) {
  return std::clamp(page_size / 8, std::min(page_size / 2, 8U * 1024),
                    kMaxChunkSize);
}

}  // namespace

std::vector<uint32_t> ChunkSizes(uint32_t page_size, uint32_t smallest,
                                 double factor) {
  smallest =
      std::max<uint32_t>(RoundUp(smallest, kChunkAlignment), kMinChunkSize);
  const uint32_t largest =
      Stretch(page_size, std::max(LargestChunk(page_size), smallest));
  std::vector<uint32_t> sizes = {smallest};
  // Stretching is left out of `ideal`, so that it does not compound.
  for (uint32_t ideal = smallest; sizes.back() < largest;) {
    const double grown = std::min<double>(ideal * factor, largest);
    ideal = std::max(AlignDown(static_cast<uint32_t>(grown)),
                     ideal + kChunkAlignment);
    const uint32_t size = Stretch(page_size, ideal);
    if (size > sizes.back()) sizes.push_back(size);
  }
  return sizes;
}

bool AreChunkSizes(uint32_t page_size, std::span<const uint32_t> sizes) {
  return !sizes.empty() && sizes.front() >= kMinChunkSize &&
         sizes.back() >= LargestChunk(page_size) &&
         sizes.back() <= std::min(page_size, kMaxChunkSize) &&
         std::ranges::adjacent_find(sizes, std::greater_equal()) ==
             sizes.end() &&
         std::ranges::all_of(
             sizes, [](uint32_t size) { return size == AlignDown(size); });
}

SizeClasses::SizeClasses(uint32_t page_size, std::span<const uint32_t> sizes)
    : count_(static_cast<ClassId>(sizes.size())),
      largest_(sizes.back()),
      classes_(1) {
  for (const uint32_t size : sizes) {
    const uint32_t units = size / kChunkAlignment;
    by_size_.resize(units + 1, static_cast<uint16_t>(classes_.size()));
    classes_.push_back({size, page_size / size, UINT32_MAX / units + 1,
                        std::clamp(kBatchBytes / size, 1U, kLargestBatch)});
  }
  constexpr uint32_t kLine = kCacheLine;
  classes_.push_back({kLine, page_size / kLine, 0, kLargestBatch / 4});
  classes_.push_back({page_size, 1, 0, 1});
}

std::vector<uint32_t> SizeClasses::chunk_sizes() const {
  std::vector<uint32_t> sizes;
  for (ClassId id = 1; id <= count_; ++id)
    sizes.push_back(classes_[id].chunk_size);
  return sizes;
}

}  // namespace slabcache::internal
