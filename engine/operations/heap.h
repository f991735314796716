// Memory that is handed to callers. It comes from the library's own mimalloc,
// so it does not matter which allocator the host or its language uses.
#ifndef SLABCACHE_ENGINE_OPERATIONS_HEAP_H_
#define SLABCACHE_ENGINE_OPERATIONS_HEAP_H_

#include <cstddef>
#include <memory>
#include <string_view>

namespace slabcache::internal {

struct HeapFree {
  void operator()(void* memory) const;
};
using HeapBytes = std::unique_ptr<char[], HeapFree>;

// Both throw std::bad_alloc.
HeapBytes AllocateBytes(size_t size);
// Adds a NUL byte.
HeapBytes CopyToHeap(std::string_view bytes);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_HEAP_H_
