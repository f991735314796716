// Spares large reads the page faults that would cost more than their copies.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_HEAP_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_HEAP_H_

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

namespace slabcache::python {

// Faulting in new memory 4 KiB at a time takes several times as long as the
// copy does. This is only advice, so it may fail.
inline void AskForHugePages([[maybe_unused]] char* data,
                            [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (size < 2 * kHugePage) return;
  const size_t skipped = -reinterpret_cast<uintptr_t>(data) % kHugePage;
  madvise(data + skipped, (size - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
#endif
}

// glibc gives freed memory back to the system once it passes twice the largest
// block that was ever freed (mallopt(3), M_MMAP_THRESHOLD). The values of one
// call are usually freed together, so each call would fault all its pages in
// again, at ten times the cost of the copy. Freeing one untouched block of
// their total size has glibc treat them as it would one value of that size.
inline void KeepHeapFor(size_t size) {
  constexpr size_t kLargestThatCounts = size_t{31} << 20;
  static std::atomic<size_t> largest = size_t{128} << 10;  // glibc's at first.
  size = std::min(size, kLargestThatCounts);
  if (size <= largest) return;
  largest = size;
  void* volatile block = std::malloc(size);
  std::free(block);
}

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_HEAP_H_
