#ifndef SLABCACHE_ENGINE_OPERATIONS_VALUE_BUFFER_H_
#define SLABCACHE_ENGINE_OPERATIONS_VALUE_BUFFER_H_

#include <cstdint>

#include "engine/operations/heap.h"
#include "platform/epoch.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Runs the caller's allocator. No lock may be held.
struct CallersAllocator {
  slabcache_allocator function = nullptr;
  void* context = nullptr;

  char* operator()(uint64_t size, const slabcache_item& item) const {
    const CallerCode caller_code;
    return static_cast<char*>(function(context, size, &item));
  }
};

// A value on its way to the caller: in memory from the caller's allocator if
// there is one, and otherwise in the library's heap, with a NUL byte after it.
class ValueBuffer {
 public:
  explicit ValueBuffer(CallersAllocator allocator = {})
      : allocator_(allocator) {}

  // Drops the value, and returns room for another, or null.
  char* operator()(uint64_t size, const slabcache_item& item) {
    if (allocator_.function != nullptr) return data_ = allocator_(size, item);
    heap_ = AllocateBytes(size + 1);
    return data_ = heap_.get();
  }

  bool has_value() const { return data_ != nullptr; }
  void Clear() { data_ = nullptr; }
  // Null unless has_value(). The value may be shorter than its room.
  void* Release(uint64_t size) {
    if (has_value() && heap_ != nullptr) heap_.release()[size] = '\0';
    return data_;
  }

 private:
  CallersAllocator allocator_;
  HeapBytes heap_;
  char* data_ = nullptr;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_VALUE_BUFFER_H_
