#include <atomic>
#include <cstdint>
#include <vector>

#include "bindings.h"
#include "handle.h"
#include "shortcut.h"
#include "wrapper.h"

namespace slabcache::python {
namespace {

// The module's types and exceptions belong to the process, and so can serve one
// interpreter. It need not be the main one, which mod_wsgi leaves unused.
int ClaimInterpreter(PyObject*) {
  static std::atomic<int64_t> owner = -1;
  const int64_t caller = PyInterpreterState_GetID(PyInterpreterState_Get());
  int64_t found = -1;
  if (owner.compare_exchange_strong(found, caller) || found == caller) return 0;
  PyErr_SetString(PyExc_ImportError,
                  "slabcache serves one interpreter in a process, and another "
                  "has imported it. Under mod_wsgi, set WSGIApplicationGroup "
                  "%{GLOBAL}, or give each application a WSGIDaemonProcess");
  return -1;
}

// bytearray(size) would write to every page.
nb::object UnfilledBytearray(Py_ssize_t size) {
  return Own(PyByteArray_FromStringAndSize(nullptr, size));
}

}  // namespace
}  // namespace slabcache::python

NB_MODULE(_unguarded, module) {
  using namespace slabcache::python;  // NOLINT(google-build-using-namespace)
  // A cache that a daemon thread still holds at exit is no leak.
  nb::set_leak_warnings(false);
  ImportErrors();
  Handle::CloseAllAtExit();
  module.attr("version") = slabcache_version();
  module.attr("MAX_TAGS") = SLABCACHE_MAX_TAGS;
  module.attr("SERIALIZED_FLAGS") = kSerializedFlags;
  module.attr("BUFFER_FLAGS") = kBufferFlags;
  BindCache(module);
  module.def("with_fast_methods", WithFastMethods);
  module.attr("Wrapper") = Wrapper::MakeType();
  module.def("with_direct_calls", Wrapper::WithDirectCalls);
  module.def("unfilled_bytearray", UnfilledBytearray);
  BindListener(module);
  BindPlainText(module);
  BindRouter(module);
  BindWatch(module);
  Shortcut::Bind(module);
}

// nanobind takes the process's state over before it runs the body above, so the
// check on the interpreter has to be an earlier step of the import.
PyMODINIT_FUNC PyInit__native() {
  using namespace slabcache::python;  // NOLINT(google-build-using-namespace)
  static auto& slots = *new std::vector<PyModuleDef_Slot>;
  auto* definition = reinterpret_cast<PyModuleDef*>(PyInit__unguarded());
  if (definition != nullptr && slots.empty()) {
    slots.push_back({Py_mod_exec, Erase(ClaimInterpreter)});
    for (auto* slot = definition->m_slots; slots.back().slot != 0; ++slot) {
      slots.push_back(*slot);
    }
    definition->m_slots = slots.data();
  }
  return reinterpret_cast<PyObject*>(definition);
}
