// Node-API's calls, with a failure turned into a C++ exception. Any of them may
// fail, as most do in a worker that is being terminated.
#ifndef SLABCACHE_BINDINGS_NODE_NATIVE_NODE_API_CALLS_H_
#define SLABCACHE_BINDINGS_NODE_NATIVE_NODE_API_CALLS_H_

#include <node_api.h>

#include <cstddef>
#include <cstdint>

namespace slabcache::node {

// A Node-API call failed, or a JavaScript exception is pending.
struct Thrown {};

inline void Must(napi_status status) {
  if (status != napi_ok) [[unlikely]] {
    throw Thrown();
  }
}

// Returns what a call leaves in its last parameter.
template <typename Result = napi_value, typename... Arguments>
Result Get(auto function, Arguments... arguments) {
  Result result;
  Must(function(arguments..., &result));
  return result;
}

inline napi_value Undefined(napi_env env) {
  return Get(napi_get_undefined, env);
}

inline napi_value Boolean(napi_env env, bool value) {
  return Get(napi_get_boolean, env, value);
}

inline napi_value Number(napi_env env, int64_t value) {
  return Get(napi_create_int64, env, value);
}

inline napi_value BigInt(napi_env env, uint64_t value) {
  return Get(napi_create_bigint_uint64, env, value);
}

inline napi_value CallFunction(napi_env env, napi_ref function,
                               const napi_value* arguments, size_t count) {
  return Get(napi_call_function, env, Undefined(env),
             Get(napi_get_reference_value, env, function), count, arguments);
}

}  // namespace slabcache::node

#endif  // SLABCACHE_BINDINGS_NODE_NATIVE_NODE_API_CALLS_H_
