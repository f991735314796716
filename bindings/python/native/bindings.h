// The parts of the slabcache._native module.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_BINDINGS_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_BINDINGS_H_

#include "interpreter.h"

namespace slabcache::python {

class Handle;

// For a PyType_Slot or a PyMethodDef.
template <typename Function>
void* Erase(Function* function) {
  return reinterpret_cast<void*>(function);
}

// Garbage collection for a bound class with a Traverse(). As with a tuple, some
// other object in a cycle is the one to break it.
template <typename Class>
int TraverseInstance(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  return nb::inst_ptr<Class>(self)->Traverse(visit, arg);
}

template <typename Class>
inline const PyType_Slot kTraversalSlots[] = {
    {Py_tp_traverse, Erase(TraverseInstance<Class>)}, {}};

// Mapping syntax and garbage collection, for the Handle type.
extern const PyType_Slot kHandleSlots[];

// Gives get() and set() to a subclass of Handle, and returns it. The
// interpreter takes its shortest path to a C method only if the method is not
// inherited.
nb::type_object WithFastMethods(nb::type_object subclass);

// Deeper values, and so those that contain themselves, are not plain.
inline constexpr int kDeepestPlainValue = 16;

// Two bytes objects with the text of `values` between them, or None if the
// values are not short and plain.
nb::object PlainKey(nb::handle prefix, nb::handle values, nb::handle suffix);

void BindCache(nb::module_& module);
void BindListener(nb::module_& module);
void BindPlainText(nb::module_& module);
void BindRouter(nb::module_& module);
void BindWatch(nb::module_& module);

// The groups of Handle's methods, which BindCache() adds.
void BindItems(nb::class_<Handle>& handle);
void BindListing(nb::module_& module, nb::class_<Handle>& handle);
void BindLoading(nb::module_& module, nb::class_<Handle>& handle);

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_BINDINGS_H_
