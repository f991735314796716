#ifndef SLABCACHE_LRU_MARKS_H_
#define SLABCACHE_LRU_MARKS_H_

#include <cstddef>
#include <cstdint>

#include "slab/carver.h"
#include "slab/slabs.h"

namespace slabcache::internal {

// One byte of recency for each chunk. It lies outside the pages, so a lock-free
// reader whose chunk has since been recut can spoil a hint, but never a value.
// A page's marks are contiguous and start on an eight-byte boundary.
class Marks {
 public:
  Marks(Carver& carver, const Slabs& slabs, bool needed)
      : arena_(slabs.arena()),
        classes_(slabs.classes().table()),
        stride_(needed ? RoundUp(slabs.classes()[1].chunks_per_page + 1,
                                 sizeof(uint64_t))
                       : 0),
        marks_(carver.Take<uint8_t>(stride_ * slabs.geometry().page_count)) {}

  uint8_t* OfPage(PageId page) const { return marks_ + page * stride_; }
  uint8_t& Of(Chunk chunk, ClassId id) const {
    return OfPage(arena_.PageOf(chunk))[arena_.PositionIn(chunk, classes_[id])];
  }

 private:
  Arena arena_;
  const SizeClasses::Class* classes_;
  size_t stride_;
  uint8_t* marks_;
};

// The policies' clock counts allocation rather than time. It ticks this many
// times while as many bytes are allocated as the cache holds, and it wraps.
using Tick = uint8_t;
inline constexpr int kTicksPerTurnover = 32;

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_MARKS_H_
