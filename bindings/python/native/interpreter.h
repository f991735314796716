// What the extension needs of the interpreter: exceptions and the GIL.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_INTERPRETER_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_INTERPRETER_H_

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <string_view>
#include <type_traits>

#include "slabcache/slabcache.h"

namespace slabcache::python {

namespace nb = nanobind;

// Finds the exception classes in slabcache._errors. Call it before the rest.
void ImportErrors();
nb::object ErrorClass(const char* name);

[[noreturn]] void Raise(const char* error_class, std::string_view message);
[[noreturn]] void Raise(slabcache_status status);

// Raises an error, and passes on an ordinary outcome such as a miss.
inline slabcache_status Check(slabcache_status status) {
  if (status >= SLABCACHE_INVALID_ARGUMENT) [[unlikely]] {
    Raise(status);
  }
  return status;
}

inline bool Succeeded(slabcache_status status) {
  return Check(status) == SLABCACHE_OK;
}

// Whoever catches an nb::python_error must restore() it or throw it on. To
// destroy one that is still set asks for the GIL as the main interpreter, which
// before Python 3.12 deadlocks in any other, as under mod_wsgi.

// Owns the result of a CPython call, or raises the error that it reports.
inline nb::object Own(PyObject* result) {
  if (result == nullptr) [[unlikely]] {
    throw nb::python_error();
  }
  return nb::steal(result);
}

// Makes a CPython call that may wait for the GIL. At exit, Python before 3.14
// ends a daemon thread at that point by unwinding its stack, which would abort
// the process in our frames. The thread sleeps instead, as in later versions.
template <typename... Parameters, typename Result, typename... Arguments>
Result CallOrPark(Result (*function)(Parameters...), Arguments... arguments) {
  struct Parker {
    bool unwinding = true;
    ~Parker() {
      while (unwinding) pause();
    }
  } parker;
  if constexpr (std::is_void_v<Result>) {
    function(arguments...);
    parker.unwinding = false;
  } else {
    Result result = function(arguments...);
    parker.unwinding = false;
    return result;
  }
}

// Lets other threads run until the end of the scope.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  // A destructor that may not throw would abort before the thread is parked.
  ~ReleasedGil() noexcept(false) { CallOrPark(PyEval_RestoreThread, state_); }

 private:
  PyThreadState* state_;
};

// About ten microseconds of copying. Winning the GIL back from a busy thread
// takes milliseconds, so shorter calls keep it.
inline constexpr size_t kLongCopySize = size_t{256} * 1024;

// Whether test() holds for each member of a tuple or list, or each key and
// value of a dict. False for any other type, subclasses included. test() must
// run no Python code, which could change the container.
template <typename Test>
bool AllMembers(PyObject* container, Test test) {
  const nb::ft_object_guard guard(container);
  if (PyTuple_CheckExact(container) || PyList_CheckExact(container)) {
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(container); ++i) {
      if (!test(nb::borrow(PySequence_Fast_GET_ITEM(container, i)).ptr())) {
        return false;
      }
    }
    return true;
  }
  if (!PyDict_CheckExact(container)) return false;
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(container, &at, &key, &value) != 0;) {
    const nb::object held = nb::borrow(value);
    if (!test(nb::borrow(key).ptr()) || !test(held.ptr())) return false;
  }
  return true;
}

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_INTERPRETER_H_
