#include "codec.h"

#include <datetime.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

namespace slabcache::python {
namespace {

// A str may hold lone surrogates, as file names do. They must come back.
constexpr char kTextErrors[] = "surrogatepass";

// How the empty str is stored, since the engine has no empty key.
constexpr std::string_view kEmptyKey = "\xff(empty)";

const char* TypeName(nb::handle value) { return Py_TYPE(value.ptr())->tp_name; }

double ToSeconds(nb::handle duration) {
  PyObject* object = duration.ptr();
  if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
  if (PyLong_Check(object)) {
    int overflow = 0;
    const int64_t seconds = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow != 0 ? overflow * HUGE_VAL : static_cast<double>(seconds);
  }
  if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) throw nb::python_error();
  if (PyDelta_Check(object)) {
    return PyDateTime_DELTA_GET_DAYS(object) * 86400.0 +
           PyDateTime_DELTA_GET_SECONDS(object) +
           PyDateTime_DELTA_GET_MICROSECONDS(object) / 1e6;
  }
  double seconds = 0;
  if (nb::try_cast(duration, seconds)) return seconds;
  PyErr_Format(PyExc_TypeError, "a duration is seconds or a timedelta, not %s",
               TypeName(duration));
  throw nb::python_error();
}

Encoded FromBytes(nb::object bytes, uint32_t flags) {
  const std::string_view data = ViewOfBytes(bytes);
  return {data, flags, std::move(bytes)};
}

Encoded FromText(nb::object text, uint32_t flags) {
  if (PyUnicode_IS_COMPACT_ASCII(text.ptr())) {
    const std::string_view data = Text(text).view();
    return {data, flags, std::move(text)};
  }
  return FromBytes(
      Own(PyUnicode_AsEncodedString(text.ptr(), "utf-8", kTextErrors)), flags);
}

// Null, with no error set, for a number too long for Python to write out.
nb::object ToDecimal(nb::handle integer) {
  int overflow = 0;
  const int64_t small = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) {
    char digits[std::numeric_limits<int64_t>::digits10 + 2];
    return MakeBytes(
        {digits, std::to_chars(digits, std::end(digits), small).ptr});
  }
  const nb::object text = nb::steal(PyObject_Str(integer.ptr()));
  if (text.is_valid()) return MakeBytes(Text(text).view());
  PyErr_Clear();
  return {};
}

PyObject* FromDecimal(std::string_view digits) {
  int64_t small = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, small) ==
      std::from_chars_result{end, std::errc()}) {
    return PyLong_FromLongLong(small);
  }
  return PyNumber_Long(MakeBytes(digits).ptr());
}

// The parts of a value, from the (flags, memoryviews) of _buffers.split().
Encoded FromParts(nb::object result) {
  Encoded encoded = {.flags = nb::cast<uint32_t>(result[0])};
  for (const nb::handle part : nb::borrow<nb::list>(result[1])) {
    const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(part.ptr());
    encoded.parts.push_back({buffer.buf, static_cast<size_t>(buffer.len)});
  }
  encoded.owner = std::move(result);
  return encoded;
}

// Whether a value is a little data of the basic types, for which the set-up of
// _buffers.split() would cost more than pickling does. `budget` counts objects.
// NOLINTNEXTLINE(misc-no-recursion)
bool IsSmallAndBasic(PyObject* value, int& budget) {
  constexpr Py_ssize_t kLongestText = 16384;
  if (--budget < 0) return false;
  if (PyUnicode_CheckExact(value)) {
    return PyUnicode_GET_LENGTH(value) <= kLongestText;
  }
  if (PyBytes_CheckExact(value)) return PyBytes_GET_SIZE(value) <= kLongestText;
  if (PyLong_CheckExact(value) || PyFloat_CheckExact(value) ||
      PyBool_Check(value) || value == Py_None) {
    return true;
  }
  return AllMembers(
      value, [&](PyObject* member) { return IsSmallAndBasic(member, budget); });
}

bool IsAscii(std::string_view text) {
  char bits = 0;
  for (const char byte : text) bits |= byte;
  return (bits & 0x80) == 0;
}

// Makes the pending exception the cause of a SerializationError, unless it is
// one such as KeyboardInterrupt.
[[noreturn]] void RaiseSerializationError(const std::string& problem) {
  nb::python_error cause;
  if (!cause.matches(PyExc_Exception)) throw std::move(cause);
  nb::raise_from(cause, ErrorClass("SerializationError"), "%s: %R",
                 problem.c_str(), cause.value().ptr());
}

}  // namespace

void Text::Encode(nb::handle object) {
  if (!PyUnicode_Check(object.ptr())) {
    PyErr_Format(PyExc_TypeError, "expected str or bytes, not %s",
                 TypeName(object));
    throw nb::python_error();
  }
  Become(Own(PyUnicode_AsEncodedString(object.ptr(), "utf-8", kTextErrors)));
}

// The start is kept, so that a prefix still matches. No UTF-8 holds the byte
// 0xff, so the result is never another str as it is written.
void Key::Hash() {
  if (size() == 0) return Become(MakeBytes(kEmptyKey));
  const nb::object digest = nb::module_::import_("hashlib")
                                .attr("sha256")(MakeBytes(view()))
                                .attr("digest")();
  const std::string end = '\xff' + std::string(ViewOfBytes(digest));
  Become(MakeBytes(
      std::string(view().substr(0, SLABCACHE_MAX_KEY_SIZE - end.size())) +
      end));
}

Keys::Keys(nb::handle iterable, const char* noun) {
  if (PyUnicode_Check(iterable.ptr()) || PyBytes_Check(iterable.ptr())) {
    PyErr_Format(PyExc_TypeError, "expected an iterable of %ss, not one %s",
                 noun, noun);
    throw nb::python_error();
  }
  objects =
      nb::borrow<nb::tuple>(Own(CallOrPark(PySequence_Tuple, iterable.ptr())));
  owners.reserve(objects.size());
  views.reserve(objects.size());
  for (const nb::handle object : objects) {
    const Key& key = owners.emplace_back(object);
    views.push_back({key.data(), key.size()});
  }
}

Text ToCString(nb::handle text) {
  Text converted(text);
  if (converted.view().find('\0') != std::string_view::npos) {
    Raise("InvalidArgumentError", "a path, option or name cannot hold a NUL");
  }
  return converted;
}

nb::object MakeKey(std::string_view key) {
  if (key == kEmptyKey) return nb::str("");
  PyObject* text =
      PyUnicode_DecodeUTF8(key.data(), std::ssize(key), kTextErrors);
  if (text != nullptr) return nb::steal(text);
  PyErr_Clear();
  return MakeBytes(key);
}

int64_t ToMilliseconds(nb::handle duration) {
  const double milliseconds = ToSeconds(duration) * 1000;
  if (std::isnan(milliseconds)) {
    Raise("InvalidArgumentError", "a duration cannot be NaN");
  }
  if (milliseconds < 0) return -1;
  if (milliseconds >= 0x1p63) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::ceil(milliseconds));
}

// Only the exact types are plain: a bool or an enum must come back as one.
Encoded Codec::EncodeTyped(nb::handle value) const {
  if (PyUnicode_CheckExact(value.ptr())) {
    return FromText(nb::borrow(value), kTextFlags);
  }
  if (PyLong_CheckExact(value.ptr())) {
    nb::object digits = ToDecimal(value);
    if (digits.is_valid()) return FromBytes(std::move(digits), kIntegerFlags);
  }
  return Serialize(value);
}

Encoded Codec::Serialize(nb::handle value) const {
  if (dumps_.is_none()) {
    Raise(
        "SerializationError",
        std::string("with no serializer, a value is bytes, str or int, not ") +
            TypeName(value));
  }
  int budget = 256;
  const bool splits =
      !buffers_.is_none() && !IsSmallAndBasic(value.ptr(), budget);
  const nb::object dumps = splits ? buffers_.attr("split") : dumps_;
  nb::object data =
      nb::steal(CallOrPark(PyObject_CallOneArg, dumps.ptr(), value.ptr()));
  if (!data.is_valid()) {
    RaiseSerializationError(std::string("cannot serialize this ") +
                            TypeName(value));
  }
  if (splits) return FromParts(std::move(data));
  if (PyUnicode_Check(data.ptr())) {
    return FromText(std::move(data), kSerializedFlags);
  }
  return FromBytes(Own(PyBytes_FromObject(data.ptr())), kSerializedFlags);
}

nb::object Codec::MakeTypedRoom(size_t size, uint32_t flags,
                                char*& data) const {
  const auto length = static_cast<Py_ssize_t>(size);
  if (flags == kTextFlags) {
    nb::object text = Own(PyUnicode_New(length, /*maxchar=*/127));
    data = static_cast<char*>(PyUnicode_DATA(text.ptr()));
    return text;
  }
  if (!HasBuffers(flags) || buffers_.is_none()) {
    return MakeBytesRoom(size, data);
  }
  const nb::object allocate = buffers_.attr("allocate");
  nb::object room = Own(CallOrPark(PyObject_CallObject, allocate.ptr(),
                                   nb::make_tuple(flags, size).ptr()));
  // Nothing else has the object yet, so its memory stays put.
  const nb::object view = Own(PyMemoryView_FromObject(room.ptr()));
  data = static_cast<char*>(PyMemoryView_GET_BUFFER(view.ptr())->buf);
  return room;
}

nb::object Codec::DecodeTyped(nb::handle key, std::string_view data,
                              uint32_t flags, nb::object room) const {
  PyObject* value = nullptr;
  if (flags == kTextFlags) {
    if (room.is_valid() && IsAscii(data)) return room;
    value = PyUnicode_DecodeUTF8(data.data(), std::ssize(data), kTextErrors);
  } else if (flags == kIntegerFlags) {
    value = FromDecimal(data);
  } else {
    if (!room.is_valid()) {
      char* copy = nullptr;
      room = MakeRoom(data.size(), flags, copy);
      std::ranges::copy(data, copy);
    }
    if (flags != kSerializedFlags && !HasBuffers(flags)) return room;
    value = Deserialize(flags, room);
  }
  if (value == nullptr) {
    nb::python_error cause;
    const std::string name = nb::repr(key).c_str();
    cause.restore();
    RaiseSerializationError("cannot decode the value of " + name +
                            ", which has flags " + std::to_string(flags));
  }
  return nb::steal(value);
}

PyObject* Codec::Deserialize(uint32_t flags, nb::handle room) const {
  if (loads_.is_none()) {
    return PyErr_Format(PyExc_TypeError, "this cache has no serializer");
  }
  if (flags == kSerializedFlags) {
    return CallOrPark(PyObject_CallOneArg, loads_.ptr(), room.ptr());
  }
  if (buffers_.is_none()) {
    return PyErr_Format(PyExc_TypeError, "this cache does not use pickle");
  }
  const nb::object join = buffers_.attr("join");
  return CallOrPark(PyObject_CallObject, join.ptr(),
                    nb::make_tuple(flags, room).ptr());
}

int Codec::Traverse(visitproc visit, void* arg) const {
  Py_VISIT(dumps_.ptr());
  Py_VISIT(loads_.ptr());
  Py_VISIT(buffers_.ptr());
  return 0;
}

}  // namespace slabcache::python
