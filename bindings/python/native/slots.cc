// The hottest calls, written straight against CPython. A lookup takes less time
// than a binding library's dispatch does.
#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "bindings.h"
#include "handle.h"

namespace slabcache::python {
namespace {

// Returns body(handle), or `failure` with the Python exception set.
template <typename Result, typename Body>
Result Enter(PyObject* self, Result failure, Body body) {
  try {
    if (!nb::inst_ready(self)) [[unlikely]] {
      Raise("ClosedError", "the cache was never opened");
    }
    return body(*nb::inst_ptr<Handle>(self));
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  }
  return failure;
}

// A method with kRequired parameters, one more that is None by default, and
// then any that are given only by name and are null by default.
template <size_t kRequired, size_t kCount>
struct Signature {
  using Arguments = std::array<PyObject*, kCount>;

  Arguments Match(PyObject* const* given, Py_ssize_t positional,
                  PyObject* keywords) const {
    if (keywords != nullptr ||
        (positional != kRequired && positional != kRequired + 1)) {
      return MatchByName(given, positional, keywords);
    }
    Arguments arguments = {};
    std::copy_n(given, kRequired, arguments.begin());
    arguments[kRequired] = positional == kRequired ? Py_None : given[kRequired];
    return arguments;
  }

  Arguments MatchByName(PyObject* const* given, Py_ssize_t positional,
                        PyObject* keywords) const {
    if (std::cmp_greater(positional, kRequired + 1))
      Refuse("got too many", "arguments");
    Arguments arguments = {};
    std::copy_n(given, positional, arguments.begin());
    const Py_ssize_t named = keywords ? PyTuple_GET_SIZE(keywords) : 0;
    for (Py_ssize_t i = 0; i < named; ++i) {
      const Text keyword(PyTuple_GET_ITEM(keywords, i));
      const std::string_view name = keyword.view();
      const size_t index = std::ranges::find(names, name) - names.begin();
      if (index == kCount) Refuse("has no parameter", name);
      if (arguments[index] != nullptr) Refuse("got two values for", name);
      arguments[index] = given[positional + i];
    }
    if (arguments[kRequired] == nullptr) arguments[kRequired] = Py_None;
    for (size_t i = 0; i < kRequired; ++i) {
      if (arguments[i] == nullptr) Refuse("is missing", names[i]);
    }
    return arguments;
  }

  // `subject` ends in a NUL.
  [[noreturn]] void Refuse(const char* problem,
                           std::string_view subject) const {
    PyErr_Format(PyExc_TypeError, "%s() %s %s", method, problem,
                 subject.data());
    throw nb::python_error();
  }

  const char* method;
  std::array<std::string_view, kCount> names;
};

PyObject* Get(PyObject* self, PyObject* const* given, Py_ssize_t positional,
              PyObject* keywords) {
  static constexpr Signature<1, 2> kSignature = {"get", {"key", "default"}};
  return Enter<PyObject*>(self, nullptr, [&](const Handle& handle) {
    const auto [key, fallback] = kSignature.Match(given, positional, keywords);
    slabcache_item item;
    PyObject* value = handle.Get(key, item).release().ptr();
    return value != nullptr ? value : Py_NewRef(fallback);
  });
}

PyObject* Set(PyObject* self, PyObject* const* given, Py_ssize_t positional,
              PyObject* keywords) {
  static constexpr Signature<2, 4> kSignature = {
      "set", {"key", "value", "ttl", "tags"}};
  return Enter<PyObject*>(self, nullptr, [&](const Handle& handle) {
    const auto [key, value, ttl, tags] =
        kSignature.Match(given, positional, keywords);
    const Encoded encoded = handle.codec().Encode(value);
    const int64_t ttl_ms = handle.TtlMs(ttl);
    Check(tags == nullptr ? handle.Set(key, encoded, ttl_ms)
                          : handle.Store(key, encoded, ttl_ms, tags));
    return Py_NewRef(Py_True);
  });
}

PyObject* GetItem(PyObject* self, PyObject* key) {
  return Enter<PyObject*>(self, nullptr, [&](const Handle& handle) {
    slabcache_item item;
    PyObject* value = handle.Get(key, item).release().ptr();
    if (value == nullptr) PyErr_SetObject(PyExc_KeyError, key);
    return value;
  });
}

// A null value means `del`.
int SetItem(PyObject* self, PyObject* key, PyObject* value) {
  return Enter(self, -1, [&](const Handle& handle) {
    if (value != nullptr) {
      Check(
          handle.Set(key, handle.codec().Encode(value), handle.TtlMs(Py_None)));
    } else if (!handle.Delete(key)) {
      PyErr_SetObject(PyExc_KeyError, key);
      return -1;
    }
    return 0;
  });
}

int Contains(PyObject* self, PyObject* key) {
  return Enter(self, -1, [&](const Handle& handle) {
    slabcache_item item;
    return static_cast<int>(handle.Peek(key, item));
  });
}

PyMethodDef methods[] = {
    {"get", reinterpret_cast<PyCFunction>(Erase(Get)),
     METH_FASTCALL | METH_KEYWORDS,
     "get($self, /, key, default=None)\n--\n\n"
     "Return the key's value, or `default` if it is absent."},
    {"set", reinterpret_cast<PyCFunction>(Erase(Set)),
     METH_FASTCALL | METH_KEYWORDS,
     "set($self, /, key, value, ttl=None, *, tags=())\n--\n\n"
     "Store the value and return True. A refusal raises."}};

}  // namespace

const PyType_Slot kHandleSlots[] = {
    {Py_mp_subscript, Erase(GetItem)},
    {Py_mp_ass_subscript, Erase(SetItem)},
    {Py_sq_contains, Erase(Contains)},
    {Py_tp_traverse, Erase(TraverseInstance<Handle>)},
    {}};

nb::type_object WithFastMethods(nb::type_object subclass) {
  auto* type = reinterpret_cast<PyTypeObject*>(subclass.ptr());
  for (PyMethodDef& method : methods) {
    subclass.attr(method.ml_name) = Own(PyDescr_NewMethod(type, &method));
  }
  return subclass;
}

}  // namespace slabcache::python
