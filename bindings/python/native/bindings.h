// The parts of the slabcache._native module.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_BINDINGS_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_BINDINGS_H_

#include "interpreter.h"

namespace slabcache::python {

// get, set, mapping syntax and garbage collection, for the Handle type.
extern const PyType_Slot kHandleSlots[];

void BindCache(nb::module_& module);
void BindRouter(nb::module_& module);

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_BINDINGS_H_
