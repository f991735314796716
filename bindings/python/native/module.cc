#include "bindings.h"
#include "handle.h"

NB_MODULE(_native, module) {
  using namespace slabcache::python;  // NOLINT(google-build-using-namespace)
  // A cache that a daemon thread still holds at exit is no leak.
  nb::set_leak_warnings(false);
  ImportErrors();
  Handle::CloseAllAtExit();
  module.attr("version") = slabcache_version();
  module.attr("MAX_KEY_SIZE") = SLABCACHE_MAX_KEY_SIZE;
  BindCache(module);
  module.def("with_fast_methods", WithFastMethods);
  BindPlainText(module);
  BindRouter(module);
}
