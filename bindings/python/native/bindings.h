// The parts of the slabcache._native module.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_BINDINGS_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_BINDINGS_H_

#include "interpreter.h"

namespace slabcache::python {

// For a PyType_Slot or a PyMethodDef.
template <typename Function>
void* Erase(Function* function) {
  return reinterpret_cast<void*>(function);
}

// Mapping syntax and garbage collection, for the Handle type.
extern const PyType_Slot kHandleSlots[];

// Gives get() and set() to a subclass of Handle, and returns it. The
// interpreter takes its shortest path to a C method only if the method is not
// inherited.
nb::type_object WithFastMethods(nb::type_object subclass);

void BindCache(nb::module_& module);
void BindListener(nb::module_& module);
void BindPlainText(nb::module_& module);
void BindRouter(nb::module_& module);

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_BINDINGS_H_
