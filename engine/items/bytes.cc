#include "engine/items/bytes.h"

namespace slabcache::internal {
namespace {

// Past about 2 KiB, glibc turns from vectors to the string instructions, which
// are slow to start and slow on memory that is still arriving. Up to a point,
// several short copies are therefore quicker than one.
constexpr size_t kSlice = 2048;
constexpr size_t kLargestSliced = 8 * kSlice;

[[gnu::noinline]] void CopyInSlices(char* destination, const char* source,
                                    size_t size) {
  size_t done = 0;
  for (; size - done > kSlice; done += kSlice)
    std::memcpy(destination + done, source + done, kSlice);
  std::memcpy(destination + done, source + done, size - done);
}

}  // namespace

void CopyOtherBytes(char* destination, const char* source, size_t size) {
  if (size > kSlice && size <= kLargestSliced) {
    CopyInSlices(destination, source, size);
  } else if (size != 0) {
    std::memcpy(destination, source, size);
  }
}

}  // namespace slabcache::internal
