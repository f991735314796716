#ifndef SLABCACHE_SLAB_SIZE_CLASSES_H_
#define SLABCACHE_SLAB_SIZE_CLASSES_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace slabcache::internal {

inline constexpr uint32_t kChunkShift = 3;
inline constexpr uint32_t kChunkAlignment = 1 << kChunkShift;
inline constexpr uint32_t kMinChunkSize = 24;
inline constexpr uint32_t kMaxChunkSize = 64 * 1024;

// 1 to count() are the classes that hold items, smallest first. Two more follow
// for the index: single overflow buckets, and whole pages of buckets.
using ClassId = uint32_t;
inline constexpr ClassId kNoClass = 0;

// Strictly growing chunk sizes, about `factor` apart. They stop well short of a
// page, where a page's leftover would be large; bigger items are chained.
// Requires factor > 1 and smallest <= min(page_size, kMaxChunkSize).
std::vector<uint32_t> ChunkSizes(uint32_t page_size, uint32_t smallest,
                                 double factor);

// Whether a stored table could have come from ChunkSizes().
bool AreChunkSizes(uint32_t page_size, std::span<const uint32_t> sizes);

class SizeClasses {
 public:
  struct Class {
    uint32_t chunk_size = 0;
    uint32_t chunks_per_page = 0;
    // 2^32 / chunk size in alignment units, rounded up. 0 unless for items.
    uint32_t reciprocal = 0;
    // The most chunks worth taking, freeing or evicting at once.
    uint32_t batch = 0;
  };

  SizeClasses(uint32_t page_size, std::span<const uint32_t> sizes);

  ClassId count() const { return count_; }
  ClassId overflow_class() const { return count_ + 1; }
  ClassId index_page_class() const { return count_ + 2; }
  // The length of an array indexed by any ClassId.
  size_t table_size() const { return classes_.size(); }
  bool HoldsItems(ClassId id) const { return id - 1 < count_; }

  const Class& operator[](ClassId id) const { return classes_[id]; }
  const Class* table() const { return classes_.data(); }
  std::vector<uint32_t> chunk_sizes() const;
  uint32_t largest() const { return largest_; }

  // The smallest class that fits. Requires size <= largest().
  ClassId For(uint64_t size) const {
    return by_size_[(size + kChunkAlignment - 1) / kChunkAlignment];
  }

 private:
  ClassId count_;
  uint32_t largest_;
  std::vector<Class> classes_;
  std::vector<uint16_t> by_size_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_SLAB_SIZE_CLASSES_H_
