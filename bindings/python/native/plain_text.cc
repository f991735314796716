// Writes out the usual arguments of a cached function, many times as fast as
// Python can. Values that differ in type or content never share a text:
//
//   (7, "eu", None, [1.5, b"x"])  becomes  (7,s2:eu,None,[f1.5,b1:x,],)
#include <charconv>
#include <span>
#include <string>

#include "bindings.h"
#include "codec.h"

namespace slabcache::python {
namespace {

// Deeper values, and so those that contain themselves, are not plain.
constexpr int kDeepest = 16;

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

bool Append(std::string& text, PyObject* value, int depth);

bool AppendMember(std::string& text, PyObject* member, int depth) {
  if (depth == kDeepest || !Append(text, member, depth + 1)) return false;
  text += ',';
  return true;
}

bool AppendSequence(std::string& text, PyObject* sequence, int depth) {
  const bool is_tuple = PyTuple_CheckExact(sequence);
  text += is_tuple ? '(' : '[';
  for (PyObject* member : std::span(PySequence_Fast_ITEMS(sequence),
                                    PySequence_Fast_GET_SIZE(sequence))) {
    if (!AppendMember(text, member, depth)) return false;
  }
  text += is_tuple ? ')' : ']';
  return true;
}

bool AppendDict(std::string& text, PyObject* dict, int depth) {
  text += '{';
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value) != 0;) {
    if (!AppendMember(text, key, depth) || !AppendMember(text, value, depth)) {
      return false;
    }
  }
  text += '}';
  return true;
}

// False if the value is not plain. Until then no Python code runs, so nothing
// can change the containers.
bool Append(std::string& text, PyObject* value, int depth) {
  if (PyLong_CheckExact(value)) {
    int overflow = 0;
    AppendNumber(text, PyLong_AsLongLongAndOverflow(value, &overflow));
    return overflow == 0;
  }
  if (PyUnicode_CheckExact(value)) {
    Py_ssize_t size = 0;
    const char* data = PyUnicode_AsUTF8AndSize(value, &size);
    if (data == nullptr) {  // It holds a lone surrogate.
      PyErr_Clear();
      return false;
    }
    AppendSized(text, 's', {data, static_cast<size_t>(size)});
  } else if (PyTuple_CheckExact(value) || PyList_CheckExact(value)) {
    return AppendSequence(text, value, depth);
  } else if (PyDict_CheckExact(value)) {
    return AppendDict(text, value, depth);
  } else if (PyBytes_CheckExact(value)) {
    AppendSized(text, 'b', ViewOfBytes(value));
  } else if (PyFloat_CheckExact(value)) {
    text += 'f';
    AppendNumber(text, PyFloat_AS_DOUBLE(value));
  } else if (PyBool_Check(value)) {
    text += value == Py_True ? "True" : "False";
  } else if (value == Py_None) {
    text += "None";
  } else {
    return false;
  }
  return true;
}

nb::object PlainText(nb::handle value) {
  std::string text;
  return Append(text, value.ptr(), 0) ? MakeBytes(text) : nb::none();
}

}  // namespace

void BindPlainText(nb::module_& module) {
  module.def("plain_text", PlainText, nb::arg("value").none());
}

}  // namespace slabcache::python
