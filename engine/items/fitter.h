// Works out which chunks an item takes. A value too large for one is split
// evenly over the fewest chunks of a single class, so it wastes no more than
// any other.
#ifndef SLABCACHE_ENGINE_ITEMS_FITTER_H_
#define SLABCACHE_ENGINE_ITEMS_FITTER_H_

#include <cstddef>
#include <cstdint>

#include "engine/items/item.h"
#include "slab/size_classes.h"

namespace slabcache::internal {

struct Fit {
  ClassId id = kNoClass;
  uint32_t chunks = 0;
};

class Fitter {
 public:
  // `prefix` is what the eviction policy takes at the start of every chunk.
  Fitter(const SizeClasses& classes, uint32_t prefix)
      : classes_(classes), prefix_(prefix) {}

  uint32_t prefix() const { return prefix_; }

  bool FitsIn(const Draft& draft, ClassId id) const {
    return prefix_ + Item::Footprint(draft) <= classes_[id].chunk_size;
  }
  // Whether FitFor() would give one chunk of that class. `id` may be any class.
  bool IsBestClass(ClassId id, uint64_t footprint) const {
    const uint64_t size = prefix_ + footprint;
    return size <= classes_.largest() && classes_.For(size) == id;
  }
  Fit FitFor(const Draft& draft) const {
    return FitFor(Item::Lead(draft), draft.size());
  }
  // `lead` is Item::Lead().
  Fit FitFor(size_t lead, uint64_t value_size) const {
    const uint64_t size = prefix_ + lead + value_size;
    if (size > classes_.largest()) [[unlikely]] {
      return ChainFor(lead, value_size);
    }
    return {classes_.For(size), 1};
  }
  // The chunks that the draft takes in a class of the caller's choosing.
  uint32_t ChunksIn(const Draft& draft, ClassId id) const;
  // The largest value that `pages` pages can hold, with any key and tags.
  uint64_t LargestValueIn(uint32_t pages) const;

 protected:
  // The bytes of a chain that one chunk holds.
  uint64_t RoomIn(ClassId id) const {
    return classes_[id].chunk_size - prefix_ - Item::kHeaderSize;
  }
  // All that a chain holds after its chunks' headers.
  static uint64_t ChainBytes(size_t lead, uint64_t value_size) {
    return Item::ChainOffset(lead) + sizeof(Chain) - Item::kHeaderSize +
           value_size;
  }

  const SizeClasses& classes_;
  size_t prefix_;

 private:
  Fit ChainFor(size_t lead, uint64_t value_size) const;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_FITTER_H_
