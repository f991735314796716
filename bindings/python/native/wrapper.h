// The base of a function that @cached has wrapped. It calls the function from
// C, so that a recursive one uses no more of Python's stack than its own
// frames.
//
//   def __call__(self, *args, **kwargs):
//       if the shortcut finds a result:
//           return it
//       found = self.look_up(*args, **kwargs)
//       if type(found) is not self.load_type:
//           return found
//       try:
//           value = self.function(*args, **kwargs)
//       except BaseException as error:
//           if found.falls_back(error):
//               return found.value
//           raise
//       return found.finish(value)
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_WRAPPER_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_WRAPPER_H_

#include <Python.h>
#include <structmember.h>

#include <cstddef>
#include <utility>

#include "bindings.h"
#include "interpreter.h"
#include "shortcut.h"

namespace slabcache::python {

struct Wrapper {
  // Makes the Python type.
  static nb::object MakeType() {
    static PyMemberDef members[] = {{"__vectorcalloffset__", T_PYSSIZET,
                                     offsetof(Wrapper, vectorcall), READONLY},
                                    {}};
    static PyType_Slot slots[] = {{Py_tp_new, Erase(New)},
                                  {Py_tp_dealloc, Erase(Deallocate)},
                                  {Py_tp_traverse, Erase(Traverse)},
                                  {Py_tp_call, Erase(PyVectorcall_Call)},
                                  {Py_tp_members, members},
                                  {}};
    static PyType_Spec spec = {"slabcache._native.Wrapper", sizeof(Wrapper), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE |
                                   Py_TPFLAGS_HAVE_GC |
                                   Py_TPFLAGS_HAVE_VECTORCALL,
                               slots};
    return Own(PyType_FromSpec(&spec));
  }

  // Lets the interpreter call instances of a subclass, as methods too, with no
  // step between. Python passes neither flag on to a subclass by itself.
  static nb::type_object WithDirectCalls(nb::type_object subclass) {
    reinterpret_cast<PyTypeObject*>(subclass.ptr())->tp_flags |=
        Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR;
    return subclass;
  }

  PyObject base;
  vectorcallfunc vectorcall;
  // These never change, so as in a tuple, no tp_clear is needed.
  PyObject* function;
  PyObject* shortcut;  // Or None.
  PyObject* look_up;
  PyObject* load_type;

 private:
  // Keeps the frames of the cache's own code from counting against the limit
  // on recursion, so that it can end a load however deep the function went.
  class SpareFrames {
   public:
    SpareFrames() : is_outermost_(!std::exchange(is_limit_raised, true)) {
      if (is_outermost_) Add(kFrames);
    }
    ~SpareFrames() {
      if (!is_outermost_) return;
      Add(-kFrames);
      is_limit_raised = false;
    }

   private:
    static constexpr int kFrames = 100;
    // Once only, or an endless recursion through key= would never be stopped.
    // Greenlets share this, so while one waits the others get no spare frames.
    static inline thread_local bool is_limit_raised = false;
    const bool is_outermost_;

    static void Add(int frames) {
#if PY_VERSION_HEX >= 0x030C0000
      PyThreadState_Get()->py_recursion_remaining += frames;
#elif PY_VERSION_HEX >= 0x030B0000
      PyThreadState_Get()->recursion_remaining += frames;
#else
      PyThreadState_Get()->recursion_depth -= frames;
#endif
    }
  };

  static PyObject* New(PyTypeObject* type, PyObject* arguments, PyObject*) {
    PyObject* function = nullptr;
    PyObject* shortcut = nullptr;
    PyObject* look_up = nullptr;
    PyObject* load_type = nullptr;
    if (PyArg_UnpackTuple(arguments, "Wrapper", 4, 4, &function, &shortcut,
                          &look_up, &load_type) == 0) {
      return nullptr;
    }
    if (shortcut != Py_None && !nb::isinstance<Shortcut>(shortcut)) {
      return PyErr_Format(PyExc_TypeError, "expected a Shortcut or None");
    }
    auto* self = reinterpret_cast<Wrapper*>(type->tp_alloc(type, 0));
    if (self == nullptr) return nullptr;
    self->vectorcall = Call;
    self->function = Py_NewRef(function);
    self->shortcut = Py_NewRef(shortcut);
    self->look_up = Py_NewRef(look_up);
    self->load_type = Py_NewRef(load_type);
    return &self->base;
  }

  static void Deallocate(PyObject* object) {
    auto* self = reinterpret_cast<Wrapper*>(object);
    PyTypeObject* type = Py_TYPE(object);
    PyObject_GC_UnTrack(object);
    Py_XDECREF(self->function);
    Py_XDECREF(self->shortcut);
    Py_XDECREF(self->look_up);
    Py_XDECREF(self->load_type);
    type->tp_free(object);
    Py_DECREF(type);
  }

  static int Traverse(PyObject* object, visitproc visit, void* arg) {
    auto* self = reinterpret_cast<Wrapper*>(object);
    Py_VISIT(Py_TYPE(object));
    Py_VISIT(self->function);
    Py_VISIT(self->shortcut);
    Py_VISIT(self->look_up);
    Py_VISIT(self->load_type);
    return 0;
  }

  static PyObject* Call(PyObject* object, PyObject* const* arguments,
                        size_t count, PyObject* keywords) {
    const auto& self = *reinterpret_cast<Wrapper*>(object);
    PyObject* found = nullptr;
    if (self.shortcut != Py_None) {
      found = nb::inst_ptr<Shortcut>(self.shortcut)
                  ->Find(arguments, count, keywords);
      if (found != nullptr || PyErr_Occurred() != nullptr) return found;
    }
    {
      const SpareFrames spare;
      found = CallOrPark(PyObject_Vectorcall, self.look_up, arguments, count,
                         keywords);
    }
    if (found == nullptr ||
        Py_TYPE(found) != reinterpret_cast<PyTypeObject*>(self.load_type)) {
      return found;
    }
    return EndLoad(found, CallOrPark(PyObject_Vectorcall, self.function,
                                     arguments, count, keywords));
  }

  // Takes both references. It is apart so that Call() has a small frame.
  [[gnu::noinline]] static PyObject* EndLoad(PyObject* load, PyObject* value) {
    const nb::object owners[] = {nb::steal(load), nb::steal(value)};
    if (value != nullptr) return CallMethod(load, "finish", value);
    nb::python_error error;
    const nb::object answer =
        nb::steal(CallMethod(load, "falls_back", error.value().ptr()));
    if (!answer.is_valid()) {
      nb::python_error later;
      if (!later.value().is(error.value())) {
        PyException_SetContext(later.value().ptr(),
                               Py_NewRef(error.value().ptr()));
      }
      later.restore();
      return nullptr;
    }
    error.restore();
    if (!answer.is(Py_True)) return nullptr;
    PyErr_Clear();
    return PyObject_GetAttrString(load, "value");
  }

  static PyObject* CallMethod(PyObject* object, const char* name,
                              PyObject* argument) {
    const nb::object method = nb::steal(PyObject_GetAttrString(object, name));
    if (!method.is_valid()) return nullptr;
    const SpareFrames spare;
    return CallOrPark(PyObject_CallOneArg, method.ptr(), argument);
  }
};

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_WRAPPER_H_
