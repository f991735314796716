#include "interpreter.h"

namespace slabcache::python {
namespace {

// Never released, since finalizers may raise while modules are torn down.
nb::handle errors;

const char* ErrorName(slabcache_status status) {
  switch (status) {
    case SLABCACHE_INVALID_ARGUMENT:
      return "InvalidArgumentError";
    case SLABCACHE_TOO_LARGE:
      return "ValueTooLargeError";
    case SLABCACHE_NO_MEMORY:
      return "CacheFullError";
    case SLABCACHE_NOT_A_NUMBER:
      return "NotANumberError";
    case SLABCACHE_IO_ERROR:
      return "FileError";
    case SLABCACHE_BAD_FILE:
      return "BadFileError";
    case SLABCACHE_UNSAFE_FILE:
      return "UnsafeFileError";
    case SLABCACHE_CONFLICT:
      return "ConflictError";
    case SLABCACHE_REENTERED:
      return "ReenteredError";
    case SLABCACHE_CLOSED:
      return "ClosedError";
    default:
      return "Error";
  }
}

}  // namespace

void ImportErrors() {
  const nb::object module = nb::module_::import_("slabcache._errors");
  errors = module.attr("__dict__").attr("copy")().release();
}

nb::object ErrorClass(const char* name) { return errors[name]; }

void Raise(const char* error_class, std::string_view message) {
  // A message may quote a path, which need not be UTF-8.
  const nb::object text = Own(PyUnicode_DecodeUTF8(
      message.data(), std::ssize(message), "backslashreplace"));
  const nb::object reword = errors["with_argument_names"];
  const nb::object reworded =
      Own(CallOrPark(PyObject_CallOneArg, reword.ptr(), text.ptr()));
  PyErr_SetObject(ErrorClass(error_class).ptr(), reworded.ptr());
  throw nb::python_error();
}

void Raise(slabcache_status status) {
  Raise(ErrorName(status), slabcache_message(status));
}

}  // namespace slabcache::python
