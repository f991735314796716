// Copying and comparing keys and values. Most are so short that a call to the C
// library, and the registers saved around it, would cost more than the work.
#ifndef SLABCACHE_ENGINE_ITEMS_BYTES_H_
#define SLABCACHE_ENGINE_ITEMS_BYTES_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "platform/inline.h"

namespace slabcache::internal {

// In vector-sized steps, since GCC may turn a longer memcpy into a slow string
// instruction.
template <size_t kSize>
void CopyFixed(char* destination, const char* source) {
  std::memcpy(destination, source, 16);
  if constexpr (kSize > 16)
    CopyFixed<kSize - 16>(destination + 16, source + 16);
}

// Requires kHalf <= size <= 2 * kHalf.
template <size_t kHalf>
void CopyBothEnds(char* destination, const char* source, size_t size) {
  CopyFixed<kHalf>(destination, source);
  CopyFixed<kHalf>(destination + size - kHalf, source + size - kHalf);
}

// The pointers may be null if the size is 0.
SLABCACHE_INLINE inline void CopyBytes(char* destination, const char* source,
                                       size_t size) {
  if (size - 64 <= 64) {
    CopyBothEnds<64>(destination, source, size);
  } else if (size - 32 <= 32) {
    CopyBothEnds<32>(destination, source, size);
  } else if (size - 16 <= 16) {
    CopyBothEnds<16>(destination, source, size);
  } else if (size != 0) {
    std::memcpy(destination, source, size);
  }
}

template <typename Word>
Word DifferenceAt(const char* left, const char* right, size_t offset) {
  Word first;
  Word second;
  std::memcpy(&first, left + offset, sizeof first);
  std::memcpy(&second, right + offset, sizeof second);
  return first ^ second;
}

// Zero if the bytes are the same. Requires size > 0. With GCC 12, merging this
// into SameBytes() adds five instructions to a get and to a set.
SLABCACHE_INLINE inline uint64_t Difference(const char* left, const char* right,
                                            size_t size) {
  if (size >= 8) [[likely]] {
    uint64_t any = DifferenceAt<uint64_t>(left, right, 0) |
                   DifferenceAt<uint64_t>(left, right, size - 8);
    if (size > 16) {
      any |= DifferenceAt<uint64_t>(left, right, 8);
      for (size_t offset = 16; offset + 8 < size; offset += 8) {
        any |= DifferenceAt<uint64_t>(left, right, offset);
      }
    }
    return any;
  }
  if (size >= 4) {
    return DifferenceAt<uint32_t>(left, right, 0) |
           DifferenceAt<uint32_t>(left, right, size - 4);
  }
  return DifferenceAt<uint8_t>(left, right, 0) |
         DifferenceAt<uint8_t>(left, right, size / 2) |
         DifferenceAt<uint8_t>(left, right, size - 1);
}
SLABCACHE_INLINE inline bool SameBytes(const char* left, const char* right,
                                       size_t size) {
  return Difference(left, right, size) == 0;
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_BYTES_H_
