// Views of the caller's memory, as arguments to Cache.
#ifndef SLABCACHE_BYTES_H_
#define SLABCACHE_BYTES_H_

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <string_view>
#include <type_traits>
#include <utility>

#include "slabcache/slabcache.h"

namespace slabcache {
namespace detail {

template <typename Range>
using ElementOf =
    std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;

template <typename T, typename = void>
inline constexpr bool kIsRange = false;
template <typename T>
inline constexpr bool kIsRange<T, std::void_t<ElementOf<T>>> = true;

template <typename T, typename = void>
inline constexpr bool kIsIndirect = false;
template <typename T>
inline constexpr bool
    kIsIndirect<T, std::void_t<decltype(*std::declval<T&>())>> = true;
template <typename T>
inline constexpr bool kIsIndirect<std::reference_wrapper<T>> = true;

// Views, pointers, iterators and optionals may be trivially copyable too, but
// their bytes are not what the caller means to store.
template <typename T>
inline constexpr bool kIsPlain =
    std::is_trivially_copyable_v<T> && !kIsIndirect<T> && !kIsRange<T>;

template <typename T>
inline constexpr bool kIsText =
    std::is_convertible_v<const T&, std::string_view>;

}  // namespace detail

// NOLINTBEGIN(google-explicit-constructor): callers pass what they have.

// A vector, an array, a std::span or a braced list. C++17 has no std::span.
template <typename T>
class Span {
 public:
  Span() = default;
  Span(T* data, size_t size) : data_(data), size_(size) {}
  template <typename Range, typename = std::enable_if_t<std::is_convertible_v<
                                detail::ElementOf<Range> (*)[], T (*)[]>>>
  Span(Range&& range) : Span(std::data(range), std::size(range)) {}
  template <typename Constant = T,
            typename = std::enable_if_t<std::is_const_v<Constant>>>
  Span(std::initializer_list<std::remove_const_t<T>> list)
      : Span(list.begin(), list.size()) {}

  T* data() const { return data_; }
  size_t size() const { return size_; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

// A value: text, a contiguous range, or a trivially copyable struct. A bare
// number is none of them, since it could mean its digits or its bytes.
struct Bytes : slabcache_bytes {
  Bytes() : Bytes(nullptr, 0) {}
  Bytes(const void* start, size_t count) : slabcache_bytes{start, count} {}

  template <typename T, std::enable_if_t<detail::kIsText<T>, int> = 0>
  Bytes(const T& text) : Bytes() {
    const std::string_view view = text;
    data = view.data();
    size = view.size();
  }
  template <typename T,
            std::enable_if_t<!detail::kIsText<T> &&
                                 detail::kIsPlain<detail::ElementOf<const T>>,
                             int> = 0>
  Bytes(const T& range)
      : Bytes(std::data(range), std::size(range) * sizeof *std::data(range)) {}
  template <typename T,
            std::enable_if_t<!detail::kIsText<T> && std::is_class_v<T> &&
                                 detail::kIsPlain<T>,
                             int> = 0>
  Bytes(const T& object) : Bytes(&object, sizeof object) {}
  Bytes(const slabcache_bytes& bytes) : slabcache_bytes(bytes) {}
};

// NOLINTEND(google-explicit-constructor)

// So an array of them can be passed to C.
static_assert(sizeof(Bytes) == sizeof(slabcache_bytes));

}  // namespace slabcache

#endif  // SLABCACHE_BYTES_H_
