// Serves the usual hit of a cached function, whose arguments are short and
// plain, without the Python code that deals with every other call.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_SHORTCUT_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_SHORTCUT_H_

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "bindings.h"
#include "handle.h"
#include "watch.h"

namespace slabcache::python {

class Shortcut {
 public:
  static void Bind(nb::module_& module) {
    nb::class_<Shortcut>(module, "Shortcut",
                         nb::type_slots(kTraversalSlots<Shortcut>))
        .def(nb::init<nb::handle_t<Handle>, nb::object, size_t>())
        .def("get", &Shortcut::Get)
        .def("open", &Shortcut::Open)
        .def_prop_rw(
            "hits",
            [](Shortcut& self) {
              const nb::ft_lock_guard lock(self.mutex_);
              return self.hits_;
            },
            [](Shortcut& self, uint64_t hits) {
              const nb::ft_lock_guard lock(self.mutex_);
              self.hits_ = hits;
            });
  }

  // binder(*args, **kwargs) lists a call's values. A call with more keywords
  // than `most_keywords` is left to Python.
  Shortcut(nb::handle_t<Handle> cache, nb::object binder, size_t most_keywords)
      : cache_(nb::borrow(cache)),
        binder_(std::move(binder)),
        most_keywords_(most_keywords) {}

  // Returns the result. Otherwise null, with an exception set only if it is one
  // such as KeyboardInterrupt: the Python code meets any other again.
  [[gnu::noinline]] PyObject* Find(PyObject* const* arguments, size_t count,
                                   PyObject* keywords) {
    if (keywords != nullptr &&
        std::cmp_greater(PyTuple_GET_SIZE(keywords), most_keywords_)) {
      return nullptr;
    }
    const nb::object values = nb::steal(CallOrPark(
        PyObject_Vectorcall, binder_.ptr(), arguments, count, keywords));
    return FindValues(values);
  }

  int Traverse(visitproc visit, void* arg) const {
    Py_VISIT(cache_.ptr());
    Py_VISIT(binder_.ptr());
    Py_VISIT(terms_.ptr());
    return 0;
  }

 private:
  // Keys have this prefix and suffix for as long as the watch holds.
  void Open(const nb::bytes& prefix, const nb::bytes& suffix,
            nb::handle_t<Watch> watch) {
    nb::object terms = nb::make_tuple(prefix, suffix, watch);
    const nb::ft_lock_guard lock(mutex_);
    std::swap(terms_, terms);
  }

  nb::object Terms() {
    const nb::ft_lock_guard lock(mutex_);
    return terms_;
  }

  nb::object Get(const nb::tuple& values, nb::object fallback) {
    PyObject* value = FindValues(values);
    if (value == nullptr && PyErr_Occurred() == nullptr) return fallback;
    return Own(value);
  }

  // As Find(). `values` is null if the binder raised.
  PyObject* FindValues(nb::handle values) {
    try {
      if (!values.is_valid()) throw nb::python_error();
      return FindOrThrow(values).release().ptr();
    } catch (nb::python_error& error) {
      error.restore();
      if (PyErr_ExceptionMatches(PyExc_Exception) != 0) PyErr_Clear();
    } catch (const std::bad_alloc&) {
      PyErr_NoMemory();
    }
    return nullptr;
  }

  nb::object FindOrThrow(nb::handle values) {
    const nb::object terms = Terms();
    if (!terms.is_valid()) return {};
    PyObject* const* parts = PySequence_Fast_ITEMS(terms.ptr());
    const nb::object key = PlainKey(parts[0], values, parts[1]);
    if (key.is_none() || !nb::inst_ptr<Watch>(parts[2])->Holds()) return {};
    if (!nb::inst_ready(cache_)) return {};
    slabcache_item item;
    nb::object value = nb::inst_ptr<Handle>(cache_)->Get(key, item);
    const nb::ft_lock_guard lock(mutex_);
    if (value.is_valid()) ++hits_;
    return value;
  }

  const nb::object cache_;
  const nb::object binder_;
  const size_t most_keywords_;
  nb::ft_mutex mutex_;  // Guards the next two, where there is no GIL.
  nb::object terms_;
  uint64_t hits_ = 0;
};

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_SHORTCUT_H_
