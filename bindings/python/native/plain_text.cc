// Writes out the usual arguments of a cached function, many times as fast as
// Python can. Values that differ in type or content never share a text:
//
//   (7, "eu", None, [1.5, b"x"])  becomes  (7,s2:eu,None,[f1.5,b1:x,],)
#include <charconv>
#include <string>

#include "bindings.h"
#include "codec.h"

namespace slabcache::python {
namespace {

// A longer str or bytes is not plain, since it is better hashed where it lies.
constexpr Py_ssize_t kLongest = 65536;
// This keeps a key within the 250 bytes that are quickest.
constexpr size_t kLongestArguments = 112;

template <typename Number>
void AppendNumber(std::string& text, Number number) {
  char digits[32];
  text.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
}

void AppendSized(std::string& text, char tag, std::string_view data) {
  text += tag;
  AppendNumber(text, data.size());
  text += ':';
  text += data;
}

// False if the value is not plain, or if `text` grows longer than `longest`.
// NOLINTNEXTLINE(misc-no-recursion)
bool Append(std::string& text, PyObject* value, size_t longest, int depth) {
  if (PyLong_CheckExact(value)) {
    int overflow = 0;
    AppendNumber(text, PyLong_AsLongLongAndOverflow(value, &overflow));
    return overflow == 0;
  }
  if (PyUnicode_CheckExact(value)) {
    if (PyUnicode_GET_LENGTH(value) > kLongest) return false;
    AppendSized(text, 's', Text(value).view());
  } else if (PyBytes_CheckExact(value)) {
    if (PyBytes_GET_SIZE(value) > kLongest) return false;
    AppendSized(text, 'b', ViewOfBytes(value));
  } else if (PyFloat_CheckExact(value)) {
    text += 'f';
    AppendNumber(text, PyFloat_AS_DOUBLE(value));
  } else if (PyBool_Check(value)) {
    text += value == Py_True ? "True" : "False";
  } else if (value == Py_None) {
    text += "None";
  } else {
    const std::string_view brackets = PyTuple_CheckExact(value)  ? "()"
                                      : PyList_CheckExact(value) ? "[]"
                                                                 : "{}";
    auto append_member = [&](PyObject* member) {
      if (depth == kDeepestPlainValue ||
          !Append(text, member, longest, depth + 1)) {
        return false;
      }
      text += ',';
      return text.size() <= longest;
    };
    text += brackets[0];
    if (!AllMembers(value, append_member)) return false;
    text += brackets[1];
  }
  return text.size() <= longest;
}

nb::object PlainText(nb::handle value) {
  std::string text;
  return Append(text, value.ptr(), text.max_size(), 0) ? MakeBytes(text)
                                                       : nb::none();
}

}  // namespace

nb::object PlainKey(nb::handle prefix, nb::handle values, nb::handle suffix) {
  std::string key;
  key.reserve(256);
  key += ViewOfBytes(prefix);
  if (!Append(key, values.ptr(), key.size() + kLongestArguments, 0)) {
    return nb::none();
  }
  return MakeBytes(key += ViewOfBytes(suffix));
}

void BindPlainText(nb::module_& module) {
  module.def("plain_text", PlainText, nb::arg("value").none());
  module.def("plain_key", [](const nb::bytes& prefix, nb::handle values,
                             const nb::bytes& suffix) {
    return PlainKey(prefix, values, suffix);
  });
}

}  // namespace slabcache::python
