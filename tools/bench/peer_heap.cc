// Makes mimalloc the allocator of the whole benchmark, RocksDB included.
#include <malloc.h>
#include <mimalloc-new-delete.h>
#include <mimalloc.h>
#include <sys/mman.h>

#include <cstdlib>

#include "tools/bench/peers.h"
#include "tools/bench/require.h"

// The parameters have the C library's names.
extern "C" {
void* malloc(size_t size) { return mi_malloc(size); }
void* calloc(size_t nmemb, size_t size) { return mi_calloc(nmemb, size); }
void* realloc(void* ptr, size_t size) { return mi_realloc(ptr, size); }
void free(void* ptr) { mi_free(ptr); }
size_t malloc_usable_size(void* ptr) { return mi_usable_size(ptr); }
void* memalign(size_t alignment, size_t size) {
  return mi_memalign(alignment, size);
}
void* aligned_alloc(size_t alignment, size_t size) {
  return mi_aligned_alloc(alignment, size);
}
int posix_memalign(void** memptr, size_t alignment, size_t size) {
  return mi_posix_memalign(memptr, alignment, size);
}
}

namespace slabcache::tools {

// mimalloc's own option for this passes over each thread's first segment. An
// arena also keeps its memory, so that no peer waits for the kernel to give
// back what it has just freed.
void UseHugePagesForHeap() {
  constexpr size_t kSize = 64 * kGiB;  // Addresses, not memory.
  constexpr size_t kSegmentAlignment = 64 * kMiB;
  size_t space = kSize + kSegmentAlignment;
  void* start = mmap(nullptr, space, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  Require(start != MAP_FAILED, "cannot reserve addresses for the peers' heap");
  madvise(start, space, MADV_HUGEPAGE);
  std::align(kSegmentAlignment, kSize, start, space);
  Require(mi_manage_os_memory(start, kSize, /*is_committed=*/true,
                              /*is_large=*/false, /*is_zero=*/true,
                              /*numa_node=*/-1),
          "mimalloc refused the peers' heap");
}

}  // namespace slabcache::tools
