// One call from JavaScript. lib/addon.d.ts gives each function's arguments.
// The callers have checked them all, except for the types of keys and tags.
#ifndef SLABCACHE_BINDINGS_NODE_NATIVE_CALL_H_
#define SLABCACHE_BINDINGS_NODE_NATIVE_CALL_H_

#include <initializer_list>
#include <new>
#include <span>
#include <string>

#include "node_api_calls.h"
#include "slabcache/slabcache.h"
#include "text.h"

namespace slabcache::node {

inline constexpr size_t kBatchSize = 32;
// Not a power of two, so that the slots fall in different sets of a CPU cache.
inline constexpr size_t kSlotSize = 2048 + 192;
inline constexpr size_t kScratchSize = kBatchSize * kSlotSize;

// What the addon keeps for each JavaScript thread.
struct Instance {
  // JavaScript sees these two as typed arrays. It makes a small Buffer from the
  // scratch bytes several times sooner than Node-API could make one.
  char* scratch;
  uint32_t* flags;  // Of the value in each slot.
  napi_ref make_error;
  napi_ref make_array;  // Much quicker than setting each element.
};

struct Call {
  napi_env env;
  const Instance& instance;
  std::span<const napi_value> arguments;

  slabcache_t* cache() const { return External<slabcache_t>(0); }

  template <typename T>
  T* External(size_t index) const {
    return static_cast<T*>(
        Get<void*>(napi_get_value_external, env, arguments[index]));
  }
  bool Has(size_t index) const {
    return Get<napi_valuetype>(napi_typeof, env, arguments[index]) !=
           napi_undefined;
  }
  bool IsTrue(size_t index) const {
    return Get<bool>(napi_get_value_bool, env, arguments[index]);
  }
  int64_t Integer(size_t index) const {
    return Get<int64_t>(napi_get_value_int64, env, arguments[index]);
  }
  uint32_t Uint32(size_t index) const {
    return Get<uint32_t>(napi_get_value_uint32, env, arguments[index]);
  }
  uint64_t Unsigned(size_t index) const {
    uint64_t number = 0;
    bool is_exact = false;
    Must(napi_get_value_bigint_uint64(env, arguments[index], &number,
                                      &is_exact));
    return number;
  }
  std::string String(size_t index) const {
    return std::string(Bytes(env, arguments[index]).view());
  }

  napi_value Array(std::span<const napi_value> values) const {
    return CallFunction(env, instance.make_array, values.data(), values.size());
  }
  napi_value Array(std::initializer_list<napi_value> values) const {
    return Array(std::span(values.begin(), values.end()));
  }

  // Throws on an error. Otherwise says whether the status is SLABCACHE_OK.
  bool Succeeded(slabcache_status status) const {
    if (status >= SLABCACHE_INVALID_ARGUMENT) [[unlikely]] {
      Throw(status);
    }
    return status == SLABCACHE_OK;
  }
  [[noreturn]] void Throw(slabcache_status status) const;
};

inline napi_value MakeError(napi_env env, const Instance& instance,
                            slabcache_status status,
                            const std::string& message) {
  const napi_value arguments[] = {
      Number(env, status),
      Get(napi_create_string_utf8, env, message.data(), message.size())};
  return CallFunction(env, instance.make_error, arguments, 2);
}

inline void Call::Throw(slabcache_status status) const {
  napi_throw(env, MakeError(env, instance, status, slabcache_message(status)));
  throw Thrown();
}

// The tags in an array, or none for undefined. It is an array of the package's
// own, and so has no getters.
class Tags {
 public:
  Tags(const Call& call, size_t index) {
    if (!call.Has(index)) return;
    const napi_value array = call.arguments[index];
    size_ = Get<uint32_t>(napi_get_array_length, call.env, array);
    owners_ = std::make_unique<Bytes[]>(size_);
    views_ = std::make_unique<slabcache_bytes[]>(size_);
    for (uint32_t i = 0; i < size_; ++i) {
      Bytes& tag = owners_[i];
      tag.Read(call.env, Get(napi_get_element, call.env, array, i), "a tag");
      views_[i] = {tag.data(), tag.size()};
    }
  }

  const slabcache_bytes* data() const { return views_.get(); }
  size_t size() const { return size_; }

 private:
  size_t size_ = 0;
  std::unique_ptr<Bytes[]> owners_;
  std::unique_ptr<slabcache_bytes[]> views_;
};

// Makes a Node-API callback of a function that takes up to kCount arguments.
// A null result is undefined.
template <napi_value kFunction(const Call&), size_t kCount>
napi_value Callback(napi_env env, napi_callback_info info) {
  napi_value arguments[kCount];
  size_t count = kCount;
  void* instance = nullptr;
  try {
    Must(napi_get_cb_info(env, info, &count, arguments, nullptr, &instance));
    return kFunction({env, *static_cast<Instance*>(instance), arguments});
  } catch (const Thrown&) {
    // This leaves a pending exception as it is. With none, and a thread that
    // goes on, the only call that fails is one that makes too large a string or
    // Buffer.
    napi_throw_range_error(env, nullptr, "a value is too large for JavaScript");
  } catch (const std::bad_alloc&) {
    napi_throw_range_error(env, nullptr, "the process is out of heap memory");
  }
  return nullptr;
}

template <napi_value kFunction(const Call&), size_t kCount>
constexpr napi_property_descriptor Function(const char* name) {
  return {.utf8name = name, .method = Callback<kFunction, kCount>};
}

std::span<const napi_property_descriptor> HandleFunctions();
std::span<const napi_property_descriptor> ReadFunctions();
std::span<const napi_property_descriptor> WriteFunctions();

}  // namespace slabcache::node

#endif  // SLABCACHE_BINDINGS_NODE_NATIVE_CALL_H_
