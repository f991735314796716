#ifndef SLABCACHE_SLAB_ARENA_H_
#define SLABCACHE_SLAB_ARENA_H_

#include <bit>
#include <cstddef>
#include <cstdint>

#include "platform/mapping.h"
#include "slab/size_classes.h"

namespace slabcache::internal {

// A chunk's offset in the mapping, in units of kChunkAlignment. The first pages
// hold the cache's bookkeeping, so 0 is free to mean "none" for both types.
using Chunk = uint32_t;
using PageId = uint32_t;
inline constexpr Chunk kNoChunk = 0;
inline constexpr PageId kNoPage = 0;

// A lock-free reader may stray by a chunk and its header, but no further.
static_assert(Mapping::kMargin >= size_t{2} * kMaxChunkSize);

struct Geometry {
  uint32_t page_size;  // A power of two.
  uint32_t page_count;
  PageId first_page;  // The first that is not bookkeeping.
};

// The arithmetic of chunks and pages. Hot code keeps a copy, to save a load.
class Arena {
 public:
  Arena(char* base, const Geometry& geometry)
      : base_(base),
        end_(uint64_t{geometry.page_count} * geometry.page_size /
             kChunkAlignment),
        page_shift_(std::countr_zero(geometry.page_size / kChunkAlignment)),
        page_mask_(geometry.page_size / kChunkAlignment - 1) {}

  bool InBounds(Chunk chunk) const { return chunk < end_; }
  char* Address(Chunk chunk) const {
    return base_ + size_t{chunk} * kChunkAlignment;
  }
  PageId PageOf(Chunk chunk) const { return chunk >> page_shift_; }
  Chunk FirstChunkOf(PageId page) const { return page << page_shift_; }
  // At most chunks_per_page of that class, even if the page is of another.
  uint32_t PositionIn(Chunk chunk, const SizeClasses::Class& size) const {
    return (uint64_t{chunk & page_mask_} * size.reciprocal) >> 32;
  }

  // A multiple of the size leaves almost nothing in the product's low half.
  bool IsChunkStart(Chunk chunk, const SizeClasses::Class& size) const {
    return (chunk & page_mask_) * size.reciprocal < size.reciprocal;
  }

 private:
  char* base_;
  uint64_t end_;
  uint32_t page_shift_;
  uint32_t page_mask_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_SLAB_ARENA_H_
