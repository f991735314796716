// What lets the C interface call C++: for room in a string, and for a loaded
// value. Only cache.h should use it.
#ifndef SLABCACHE_CALLBACKS_H_
#define SLABCACHE_CALLBACKS_H_

#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "slabcache/bytes.h"
#include "slabcache/item.h"
#include "slabcache/slabcache.h"
#include "slabcache/status.h"

namespace slabcache::callbacks {

// A slabcache_allocator whose context is a std::optional of an Item or a Range.
template <typename T>
void* AllocateValue(void* context, size_t size, const slabcache_item*) {
  // So that the string is made where it is to stay, and is not moved there.
  struct Maker {
    size_t size;
    explicit operator T() const { return {{std::string(size, '\0')}}; }
  };
  T& made = static_cast<std::optional<T>*>(context)->emplace(Maker{size});
  if constexpr (std::is_same_v<T, Range>) {
    return made.item.value.data();
  } else {
    return made.value.data();
  }
}

// Completes an item that has received `size` bytes.
inline void Complete(Item& item, size_t size, const slabcache_item& found) {
  if (size < item.value.size()) item.value.resize(size);
  item.ttl = Duration(found.ttl_ms);
  item.flags = found.flags;
  item.cas = found.cas;
}

// What a caller's function returned, as a value or a failure.
template <typename T>
Result<Bytes> ValueOf(const T& value) {
  return Bytes(value);
}
template <typename T>
Result<Bytes> ValueOf(const Result<T>& result) {
  if (result) return Bytes(*result);
  return result.status().ok()
             ? Status(SLABCACHE_LOAD_FAILED, "the function gave no value")
             : result.status();
}
template <typename T>
Result<Bytes> ValueOf(const std::optional<T>& value) {
  return value ? Result<Bytes>(*value) : ValueOf(Result<Bytes>(Status()));
}

// Runs a loader for the library, and keeps its value or its failure.
template <typename Loader>
class Loading {
 public:
  Loading(Loader& loader, const Attributes& attributes)
      : loader_(loader), attributes_(attributes) {}

  // A slabcache_loader whose context is this object.
  static slabcache_status Run(void* context, const void** value,
                              slabcache_item* item) {
    Loading& self = *static_cast<Loading*>(context);
    if (!self.Call()) return SLABCACHE_LOAD_FAILED;
    const Result<Bytes> bytes = ValueOf(*self.loaded_);
    if (!bytes) {
      self.failure_ = bytes.status();
      return SLABCACHE_LOAD_FAILED;
    }
    *value = bytes->data;
    *item = {bytes->size, 0, self.attributes_.ttl.count(),
             self.attributes_.flags};
    return SLABCACHE_OK;
  }

  // For a load that ended with `code`. It rethrows what the loader threw.
  Status Failure(slabcache_status code) const {
    if (thrown_) std::rethrow_exception(thrown_);
    return failure_.ok() ? Status(code) : failure_;
  }

 private:
  bool Call() {
#ifdef __cpp_exceptions
    try {
      loaded_.emplace(loader_());
    } catch (...) {
      thrown_ = std::current_exception();
      // A cancelled thread has no exception, and must go on unwinding.
      if (!thrown_) throw;
    }
#else
    loaded_.emplace(loader_());
#endif
    return loaded_.has_value();
  }

  Loader& loader_;
  const Attributes& attributes_;
  std::optional<std::decay_t<std::invoke_result_t<Loader&>>> loaded_;
  Status failure_;
  std::exception_ptr thrown_;
};

}  // namespace slabcache::callbacks

#endif  // SLABCACHE_CALLBACKS_H_
