// Turns Python's keys, durations and values into the engine's, and back.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_CODEC_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_CODEC_H_

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "interpreter.h"
#include "slabcache/slabcache.h"

namespace slabcache::python {

// An item's flags give its type. The numbers are pymemcache's.
inline constexpr uint32_t kBytesFlags = 0;
inline constexpr uint32_t kSerializedFlags = 1;
inline constexpr uint32_t kIntegerFlags = 2;
inline constexpr uint32_t kTextFlags = 16;

inline std::string_view ViewOfBytes(nb::handle bytes) {
  return {PyBytes_AS_STRING(bytes.ptr()),
          static_cast<size_t>(PyBytes_GET_SIZE(bytes.ptr()))};
}

inline nb::object MakeBytes(std::string_view data) {
  return Own(PyBytes_FromStringAndSize(data.data(), std::ssize(data)));
}

std::string_view ViewOfWideText(nb::handle key);

// The bytes of a bytes object, or the UTF-8 of a str. They last as it does.
inline std::string_view ViewOf(nb::handle key) {
  PyObject* text = key.ptr();
  if (PyUnicode_Check(text) && PyUnicode_IS_COMPACT_ASCII(text)) {
    return {static_cast<const char*>(PyUnicode_DATA(text)),
            static_cast<size_t>(PyUnicode_GET_LENGTH(text))};
  }
  return PyBytes_Check(text) ? ViewOfBytes(key) : ViewOfWideText(key);
}

// The keys or tags in an iterable.
struct Keys {
  // `noun` is for the error if the iterable is itself one of them.
  Keys(nb::handle iterable, const char* noun);

  nb::tuple objects;
  std::vector<slabcache_bytes> views;
};

// ViewOf(), for text that the C API reads up to a NUL.
const char* ToCString(nb::handle text);

// A str if the key is UTF-8, and otherwise bytes. Either finds the item again.
nb::object MakeKey(std::string_view key);

// Takes seconds or a timedelta. Rounds away from 0, which would mean "never".
int64_t ToMilliseconds(nb::handle duration);

// A value as it is stored.
struct Encoded {
  std::string_view data;
  uint32_t flags;
  nb::object owner;  // Holds the data, unless the original value does.
};

// Any of these calls may run Python code, which may close the cache.
class Codec {
 public:
  // The functions are both None if only plain types are allowed.
  Codec(nb::object dumps, nb::object loads)
      : dumps_(std::move(dumps)), loads_(std::move(loads)) {}

  Encoded Encode(nb::handle value) const {
    if (!PyBytes_CheckExact(value.ptr())) return EncodeTyped(value);
    return {ViewOfBytes(value), kBytesFlags, {}};
  }

  // `bytes`, if given, is an object with the same data, which saves a copy.
  nb::object Decode(std::string_view data, uint32_t flags,
                    nb::handle bytes = {}) const {
    if (flags == kBytesFlags && !bytes) return MakeBytes(data);
    return DecodeTyped(data, flags, bytes);
  }

  // For the garbage collector: a serializer may refer to its cache.
  int Traverse(visitproc visit, void* arg) const;

 private:
  Encoded EncodeTyped(nb::handle value) const;
  Encoded Serialize(nb::handle value) const;
  nb::object DecodeTyped(std::string_view data, uint32_t flags,
                         nb::handle bytes) const;

  const nb::object dumps_;
  const nb::object loads_;
};

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_CODEC_H_
