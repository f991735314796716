// Turns JavaScript's strings into the engine's bytes, and back.
//
// Text is UTF-8 in which a lone surrogate is written as any other character is,
// as in Python. Node-API would put U+FFFD for each, and so merge distinct keys.
#ifndef SLABCACHE_BINDINGS_NODE_NATIVE_TEXT_H_
#define SLABCACHE_BINDINGS_NODE_NATIVE_TEXT_H_

#include <memory>
#include <string_view>

#include "node_api_calls.h"

namespace slabcache::node {

// The bytes of a string, or of a Uint8Array. No JavaScript may run while this
// is in use, since it could detach the array.
class Bytes {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default): that would zero the buffer.
  Bytes() {}
  Bytes(napi_env env, napi_value value, const char* noun = "a key") {
    Read(env, value, noun);
  }
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;

  // `noun` names the value in a TypeError.
  void Read(napi_env env, napi_value value, const char* noun);

  const char* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  std::string_view view() const { return view_; }

 private:
  static constexpr size_t kShortLength = 256;
  static constexpr size_t kMostBytesPerUnit = 3;

  void ReadLongString(napi_env env, napi_value value);
  void ReadArray(napi_env env, napi_value value, const char* noun);

  std::string_view view_;
  std::unique_ptr<char[]> long_;
  char short_[kShortLength * kMostBytesPerUnit];
};

// Null if the bytes are not text.
napi_value MakeString(napi_env env, std::string_view bytes);

}  // namespace slabcache::node

#endif  // SLABCACHE_BINDINGS_NODE_NATIVE_TEXT_H_
