#ifndef SLABCACHE_LRU_MARKS_H_
#define SLABCACHE_LRU_MARKS_H_

#include <cstddef>
#include <cstdint>

#include "platform/atomic.h"
#include "platform/bits.h"
#include "slab/slabs.h"

namespace slabcache::internal {

// One byte of recency for each chunk, which is 0 unless an item starts there.
// It lies outside the pages, so a lock-free reader whose chunk has since been
// reused can spoil a hint, but never a value.
class Marks {
 public:
  // A page's marks are contiguous, and start on an eight-byte boundary.
  static size_t BytesPerPage(const SizeClasses& classes) {
    return RoundUp(classes[1].chunks_per_page + 1, sizeof(uint64_t));
  }

  // With `needed` false there is no memory, and no mark may be touched.
  Marks(uint8_t* marks, const Slabs& slabs, bool needed)
      : arena_(slabs.arena()),
        classes_(slabs.classes().table()),
        stride_(needed ? BytesPerPage(slabs.classes()) : 0),
        marks_(marks) {}

  size_t bytes_per_page() const { return stride_; }
  uint8_t* OfPage(PageId page) const { return marks_ + page * stride_; }
  PageId PageOf(Chunk chunk) const { return arena_.PageOf(chunk); }
  uint32_t PositionOf(Chunk chunk, ClassId id) const {
    return arena_.PositionIn(chunk, classes_[id]);
  }
  uint8_t& Of(Chunk chunk, ClassId id) const {
    return OfPage(PageOf(chunk))[PositionOf(chunk, id)];
  }

  // The pages from `first` up to `end`. Readers may be marking them meanwhile.
  void Clear(PageId first, PageId end) const {
    for (uint8_t* word = OfPage(first); word < OfPage(end);
         word += sizeof(uint64_t)) {
      Store(*reinterpret_cast<uint64_t*>(word), 0);
    }
  }

 private:
  Arena arena_;
  const SizeClasses::Class* classes_;
  size_t stride_;
  uint8_t* marks_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_MARKS_H_
