// Has the engine copy values straight into the objects that Python will get.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_READING_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_READING_H_

#include <cstdint>
#include <utility>

#include "codec.h"
#include "heap.h"
#include "interpreter.h"
#include "slabcache/slabcache.h"

namespace slabcache::python {

// One engine call that reads. It begins with the GIL, which the allocator gives
// up before a long copy and takes back if it is called again.
class Reading {
 public:
  explicit Reading(const Codec& codec) : codec_(codec) {}

  // Takes the call's status, and raises if the call or the allocator failed.
  slabcache_status End(slabcache_status status) {
    HoldGil();
    if (has_failed_) [[unlikely]] {
      throw nb::python_error();
    }
    return Check(status);
  }

 private:
  friend class Destination;

  void HoldGil() {
    if (released_ != nullptr) [[unlikely]] {
      CallOrPark(PyEval_RestoreThread, std::exchange(released_, nullptr));
    }
  }

  const Codec& codec_;
  PyThreadState* released_ = nullptr;
  bool has_failed_ = false;  // A Python exception is set.
};

// Where one value of a Reading goes.
class Destination {
 public:
  // With `raw`, the value is read as bytes whatever its flags.
  explicit Destination(Reading& reading, bool raw = false)
      : reading_(reading), raw_(raw) {}

  // A slabcache_allocator, whose context is a Destination.
  static void* Allocate(void* context, size_t size,
                        const slabcache_item* item) {
    auto& to = *static_cast<Destination*>(context);
    to.reading_.HoldGil();
    if (to.reading_.has_failed_) return nullptr;
    try {
      return to.MakeRoom(size, to.raw_ ? kBytesFlags : item->flags);
    } catch (nb::python_error& error) {
      error.restore();
      to.reading_.has_failed_ = true;
      return nullptr;
    }
  }

  // Returns the value, given what the engine says that it copied.
  nb::object Decode(nb::handle key, size_t size, uint32_t flags) {
    if (raw_) flags = kBytesFlags;
    // The room may have been made for an item that was then replaced.
    const bool is_exact = size == size_ && flags == flags_;
    return reading_.codec_.Decode(key, {data_, size}, flags,
                                  is_exact ? std::move(room_) : nb::object());
  }

 private:
  char* MakeRoom(size_t size, uint32_t flags) {
    room_.reset();
    size_ = size;
    flags_ = flags;
    if ((flags == kTextFlags || flags == kIntegerFlags) &&
        size <= sizeof short_text_) {
      return data_ = short_text_;
    }
    room_ = reading_.codec_.MakeRoom(size, flags, data_);
    if (size >= kLongCopySize) [[unlikely]] {
      reading_.released_ = PyEval_SaveThread();
      AskForHugePages(data_, size);
    }
    return data_;
  }

  Reading& reading_;
  const bool raw_;
  nb::object room_;
  char* data_ = nullptr;
  size_t size_ = 0;
  uint32_t flags_ = 0;
  char short_text_[256];
};

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_READING_H_
