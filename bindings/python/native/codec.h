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

// An item's flags give its type. These numbers are pymemcache's.
inline constexpr uint32_t kBytesFlags = 0;
inline constexpr uint32_t kSerializedFlags = 1;
inline constexpr uint32_t kIntegerFlags = 2;
inline constexpr uint32_t kTextFlags = 16;
// The first of the 256 flags that slabcache._buffers reads and writes.
inline constexpr uint32_t kBufferFlags = 0x534c4200;

inline bool HasBuffers(uint32_t flags) {
  return flags >> 8 == kBufferFlags >> 8;
}

inline std::string_view ViewOfBytes(nb::handle bytes) {
  return {PyBytes_AS_STRING(bytes.ptr()),
          static_cast<size_t>(PyBytes_GET_SIZE(bytes.ptr()))};
}

inline nb::object MakeBytes(std::string_view data) {
  return Own(PyBytes_FromStringAndSize(data.data(), std::ssize(data)));
}

// The bytes of a bytes object, or the UTF-8 of a str, in which a lone surrogate
// is written as any other character is. The object must outlive this.
class Text {
 public:
  explicit Text(nb::handle object) {
    PyObject* text = object.ptr();
    if (PyUnicode_Check(text) && PyUnicode_IS_COMPACT_ASCII(text)) {
      view_ = {static_cast<const char*>(PyUnicode_DATA(text)),
               static_cast<size_t>(PyUnicode_GET_LENGTH(text))};
    } else if (PyBytes_Check(text)) {
      view_ = ViewOfBytes(object);
    } else {
      Encode(object);
    }
  }

  const char* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  std::string_view view() const { return view_; }

 protected:
  void Become(nb::object bytes) {
    view_ = ViewOfBytes(bytes);
    owner_ = std::move(bytes);
  }

 private:
  void Encode(nb::handle object);

  std::string_view view_;
  nb::object owner_;
};

// A key or tag. A str that is too short or long for the engine is hashed.
class Key : public Text {
 public:
  explicit Key(nb::handle object) : Text(object) {
    if (size() - 1 >= SLABCACHE_MAX_KEY_SIZE) [[unlikely]] {
      if (PyUnicode_Check(object.ptr())) Hash();
    }
  }

 private:
  void Hash();
};

// The keys or tags in an iterable.
struct Keys {
  // `noun` is for the error if the iterable is itself one of them.
  Keys(nb::handle iterable, const char* noun);

  nb::tuple objects;
  std::vector<Key> owners;
  std::vector<slabcache_bytes> views;
};

// Text that the C API reads up to a NUL.
Text ToCString(nb::handle text);

// A str if one stands for these bytes, and otherwise bytes. Either finds the
// item again.
nb::object MakeKey(std::string_view key);

// Takes seconds or a timedelta. Rounds away from 0, which would mean "never".
int64_t ToMilliseconds(nb::handle duration);

// A value as it is stored: `data`, or else all of `parts`, end to end.
struct Encoded {
  size_t size() const {
    size_t total = data.size();
    for (const slabcache_bytes& part : parts) total += part.size;
    return total;
  }

  std::string_view data;
  uint32_t flags;
  nb::object owner;  // Holds the bytes, unless the original value does.
  std::vector<slabcache_bytes> parts;
};

// Any of these calls may run Python code, which may close the cache.
class Codec {
 public:
  // The functions are both None if only plain types are allowed. `buffers` is
  // the module slabcache._buffers if they are pickle's, and otherwise None.
  Codec(nb::object dumps, nb::object loads, nb::object buffers)
      : dumps_(std::move(dumps)),
        loads_(std::move(loads)),
        buffers_(std::move(buffers)) {}

  Encoded Encode(nb::handle value) const {
    if (!PyBytes_CheckExact(value.ptr())) return EncodeTyped(value);
    return {ViewOfBytes(value), kBytesFlags};
  }

  // Returns an object with room for a value, and sets `data` to that room. A
  // bytes, an ASCII str or a buffer then is the value, with no further copy.
  nb::object MakeRoom(size_t size, uint32_t flags, char*& data) const {
    if (flags != kBytesFlags) return MakeTypedRoom(size, flags, data);
    return MakeBytesRoom(size, data);
  }

  // `room` is null, or from MakeRoom() for just this size and these flags. The
  // key is for the error.
  nb::object Decode(nb::handle key, std::string_view data, uint32_t flags,
                    nb::object room) const {
    if (flags == kBytesFlags && room.is_valid()) return room;
    return DecodeTyped(key, data, flags, std::move(room));
  }

  // For the garbage collector: a serializer may refer to its cache.
  int Traverse(visitproc visit, void* arg) const;

 private:
  static nb::object MakeBytesRoom(size_t size, char*& data) {
    nb::object bytes =
        Own(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
    data = PyBytes_AS_STRING(bytes.ptr());
    return bytes;
  }

  Encoded EncodeTyped(nb::handle value) const;
  Encoded Serialize(nb::handle value) const;
  nb::object MakeTypedRoom(size_t size, uint32_t flags, char*& data) const;
  nb::object DecodeTyped(nb::handle key, std::string_view data, uint32_t flags,
                         nb::object room) const;
  PyObject* Deserialize(uint32_t flags, nb::handle room) const;

  const nb::object dumps_;
  const nb::object loads_;
  const nb::object buffers_;
};

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_CODEC_H_
