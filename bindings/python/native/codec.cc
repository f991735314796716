#include "codec.h"

#include <datetime.h>

#include <charconv>
#include <cmath>
#include <limits>
#include <string>

namespace slabcache::python {
namespace {

// A str may hold lone surrogates, as file names do. They must come back.
constexpr char kTextErrors[] = "surrogatepass";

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
    const std::string_view data = ViewOf(text);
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
  if (text.is_valid()) return MakeBytes(ViewOf(text));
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

// Makes the pending exception the cause of a SerializationError, unless it is
// one such as KeyboardInterrupt.
[[noreturn]] void RaiseSerializationError(const std::string& problem) {
  nb::python_error cause;
  if (!cause.matches(PyExc_Exception)) throw std::move(cause);
  nb::raise_from(cause, ErrorClass("SerializationError"), "%s: %R",
                 problem.c_str(), cause.value().ptr());
}

}  // namespace

std::string_view ViewOfWideText(nb::handle key) {
  if (!PyUnicode_Check(key.ptr())) {
    PyErr_Format(PyExc_TypeError, "expected str or bytes, not %s",
                 TypeName(key));
    throw nb::python_error();
  }
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(key.ptr(), &size);
  if (data == nullptr) throw nb::python_error();
  return {data, static_cast<size_t>(size)};
}

Keys::Keys(nb::handle iterable, const char* noun) {
  if (PyUnicode_Check(iterable.ptr()) || PyBytes_Check(iterable.ptr())) {
    PyErr_Format(PyExc_TypeError, "expected an iterable of %ss, not one %s",
                 noun, noun);
    throw nb::python_error();
  }
  objects =
      nb::borrow<nb::tuple>(Own(CallOrPark(PySequence_Tuple, iterable.ptr())));
  views.reserve(objects.size());
  for (const nb::handle object : objects) {
    const std::string_view view = ViewOf(object);
    views.push_back({view.data(), view.size()});
  }
}

const char* ToCString(nb::handle text) {
  const std::string_view view = ViewOf(text);
  if (view.find('\0') != std::string_view::npos) {
    Raise("InvalidArgumentError", "a path, option or name cannot hold a NUL");
  }
  return view.data();
}

nb::object MakeKey(std::string_view key) {
  PyObject* text = PyUnicode_FromStringAndSize(key.data(), std::ssize(key));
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
  nb::object data =
      nb::steal(CallOrPark(PyObject_CallOneArg, dumps_.ptr(), value.ptr()));
  if (!data.is_valid()) {
    RaiseSerializationError(std::string("cannot serialize this ") +
                            TypeName(value));
  }
  if (PyUnicode_Check(data.ptr())) {
    return FromText(std::move(data), kSerializedFlags);
  }
  return FromBytes(Own(PyBytes_FromObject(data.ptr())), kSerializedFlags);
}

nb::object Codec::DecodeTyped(std::string_view data, uint32_t flags,
                              nb::handle bytes) const {
  auto as_bytes = [&] { return bytes ? nb::borrow(bytes) : MakeBytes(data); };
  PyObject* value = nullptr;
  switch (flags) {
    case kTextFlags:
      value = PyUnicode_DecodeUTF8(data.data(), std::ssize(data), kTextErrors);
      break;
    case kIntegerFlags:
      value = FromDecimal(data);
      break;
    case kSerializedFlags:
      if (loads_.is_none()) {
        Raise("SerializationError",
              "the value is serialized, and this cache has no serializer");
      }
      value = CallOrPark(PyObject_CallOneArg, loads_.ptr(), as_bytes().ptr());
      break;
    default:
      return as_bytes();
  }
  if (value == nullptr) {
    RaiseSerializationError("cannot decode a value with flags " +
                            std::to_string(flags));
  }
  return nb::steal(value);
}

int Codec::Traverse(visitproc visit, void* arg) const {
  Py_VISIT(dumps_.ptr());
  Py_VISIT(loads_.ptr());
  return 0;
}

}  // namespace slabcache::python
