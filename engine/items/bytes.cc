#include "engine/items/bytes.h"

namespace slabcache::internal {

// Past about 2 KiB, glibc turns from vectors to the string instructions, which
// are slow to start and slow on memory that is still arriving. Up to a point,
// several short copies are therefore quicker than one.
void CopyOtherBytes(char* destination, const char* source, size_t size) {
  constexpr size_t kSlice = 2048;
  constexpr size_t kLargestSliced = 8 * kSlice;
  if (size <= kLargestSliced) {
    for (; size > kSlice; size -= kSlice) {
      std::memcpy(destination, source, kSlice);
      destination += kSlice;
      source += kSlice;
    }
  }
  if (size != 0) std::memcpy(destination, source, size);
}

}  // namespace slabcache::internal
