// The addon's entry point, which runs once in each JavaScript thread.
#include <memory>

#include "call.h"

namespace slabcache::node {
namespace {

// Exports a new typed array, which then lasts as long as the thread.
template <typename T>
T* ExportArray(napi_env env, napi_value exports, const char* name,
               napi_typedarray_type type, size_t length) {
  void* data = nullptr;
  const napi_value buffer =
      Get(napi_create_arraybuffer, env, length * sizeof(T), &data);
  Get<napi_ref>(napi_create_reference, env, buffer, 1);
  Must(napi_set_named_property(
      env, exports, name,
      Get(napi_create_typedarray, env, type, length, buffer, 0)));
  return static_cast<T*>(data);
}

napi_value Initialize(const Call& call) {
  const napi_env env = call.env;
  const napi_value exports = Get(napi_create_object, env);
  auto owner = std::make_unique<Instance>(Instance{
      ExportArray<char>(env, exports, "scratch", napi_uint8_array,
                        kScratchSize),
      ExportArray<uint32_t>(env, exports, "flags", napi_uint32_array,
                            kBatchSize),
      Get<napi_ref>(napi_create_reference, env, call.arguments[0], 1),
      Get<napi_ref>(napi_create_reference, env, call.arguments[1], 1)});
  Must(napi_set_instance_data(
      env, owner.get(),
      [](napi_env, void* data, void*) { delete static_cast<Instance*>(data); },
      nullptr));
  Instance* const instance = owner.release();
  for (const auto functions :
       {HandleFunctions(), ReadFunctions(), WriteFunctions()}) {
    for (napi_property_descriptor function : functions) {
      function.data = instance;
      Must(napi_define_properties(env, exports, 1, &function));
    }
  }
  return exports;
}

}  // namespace
}  // namespace slabcache::node

NAPI_MODULE_INIT() {
  namespace addon = slabcache::node;
  static addon::Instance none;
  auto initialize = addon::Function<addon::Initialize, 2>("initialize");
  initialize.data = &none;
  napi_define_properties(env, exports, 1, &initialize);
  return exports;
}
