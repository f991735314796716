#ifndef SLABCACHE_SLAB_CARVER_H_
#define SLABCACHE_SLAB_CARVER_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "platform/atomic.h"
#include "platform/bits.h"

namespace slabcache::internal {

// Hands out consecutive arrays of a mapping, each on a cache line of its own.
// Every component carves its state in its constructor and touches none of it
// there, so constructing them all on a null base measures the layout.
class Carver {
 public:
  explicit Carver(char* base) : base_(base) {}

  template <typename T>
  T* Take(size_t count = 1) {
    static_assert(std::is_trivially_copyable_v<T>);
    const size_t offset = size_;
    size_ += RoundUp(count * sizeof(T), kCacheLine);
    return base_ == nullptr ? nullptr : reinterpret_cast<T*>(base_ + offset);
  }

  char* base() const { return base_; }
  size_t size() const { return size_; }

 private:
  char* base_;
  size_t size_ = 0;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_SLAB_CARVER_H_
