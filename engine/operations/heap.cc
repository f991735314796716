#include "engine/operations/heap.h"

#include <cstdlib>
#include <new>

#include "absl/base/config.h"
#include "mimalloc.h"

namespace slabcache::internal {
namespace {

// The sanitizers see leaks and overruns only in the system's allocator.
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
constexpr auto* kAllocate = std::malloc;
constexpr auto* kFree = std::free;
#else
constexpr auto* kAllocate = mi_malloc;
constexpr auto* kFree = mi_free;
#endif

}  // namespace

void HeapFree::operator()(void* memory) const { kFree(memory); }

HeapBytes AllocateBytes(size_t size) {
  HeapBytes bytes(static_cast<char*>(kAllocate(size)));
  if (bytes == nullptr) throw std::bad_alloc();
  return bytes;
}

HeapBytes CopyToHeap(std::string_view bytes) {
  HeapBytes copy = AllocateBytes(bytes.size() + 1);
  copy[bytes.copy(copy.get(), bytes.size())] = '\0';
  return copy;
}

}  // namespace slabcache::internal
