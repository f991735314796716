// What every C function does around its work: it refuses to be entered twice on
// one thread, checks the arguments, and lets no exception out.
#ifndef SLABCACHE_ENGINE_API_CALL_H_
#define SLABCACHE_ENGINE_API_CALL_H_

#include <string_view>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "engine/error.h"
#include "engine/storage/handle.h"
#include "platform/thread.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

inline Handle* HandleOf(slabcache_t* cache) {
  return reinterpret_cast<Handle*>(cache);
}

inline std::string_view View(const void* bytes, size_t size) {
  return {static_cast<const char*>(bytes), size};
}

[[gnu::cold, gnu::noinline]] inline slabcache_status RejectNull(
    const char* name) {
  return Fail(SLABCACHE_INVALID_ARGUMENT, absl::StrCat(name, " is null"));
}

[[gnu::cold, gnu::noinline]] inline slabcache_status RejectNumber(
    const char* name, absl::int128 number, const char* rule) {
  return Fail(SLABCACHE_INVALID_ARGUMENT,
              absl::StrCat(name, " is ", number, ", but must be ", rule));
}

// Each kind of argument knows whether it is valid, and if not, why.
struct Key {
  const void* bytes;
  size_t size;

  bool valid() const {
    return bytes != nullptr && size - 1 < SLABCACHE_MAX_KEY_SIZE;
  }
  slabcache_status Reject() const {
    return bytes == nullptr && size != 0
               ? RejectNull("the key")
               : RejectNumber("the key's size", size, "1 to 250 bytes");
  }
};

struct Required {
  const char* name;
  bool present;

  bool valid() const { return present; }
  slabcache_status Reject() const { return RejectNull(name); }
};

inline Required Bytes(const char* name, const void* bytes, size_t size) {
  return {name, bytes != nullptr || size == 0};
}

struct Positive {
  const char* name;
  int64_t value;

  bool valid() const { return value > 0; }
  slabcache_status Reject() const {
    return RejectNumber(name, value, "positive");
  }
};

// Runs body() if every argument is valid.
template <typename Body, typename... Arguments>
slabcache_status Checked(Body body, Arguments... arguments) {
  // The interrupted call may hold a lock of the cache's, or the heap's.
  if (this_thread.in_call) [[unlikely]] {
    return SLABCACHE_REENTERED;
  }
  const LibraryCall call;
  return Guard([&] {
    slabcache_status status = SLABCACHE_OK;
    [[maybe_unused]] auto accept = [&status](const auto& argument) {
      if (argument.valid()) [[likely]] {
        return true;
      }
      status = argument.Reject();
      return false;
    };
    return (accept(arguments) && ...) ? body() : status;
  });
}

// The same for body(Core&).
template <typename Body, typename... Arguments>
slabcache_status Call(slabcache_t* cache, Body body, Arguments... arguments) {
  return Checked([&] { return body(HandleOf(cache)->core()); },
                 Required{"the cache", cache != nullptr}, arguments...);
}

// The same for a call that neither looks a key up nor takes a slot, which is
// how the others learn that the handle is closed.
template <typename Body, typename... Arguments>
slabcache_status CallIfOpen(slabcache_t* cache, Body body,
                            Arguments... arguments) {
  return Call(
      cache,
      [&](Core& core) {
        return core.participant.is_closing() ? SLABCACHE_CLOSED : body(core);
      },
      arguments...);
}

// Lets the caller free or test an output whatever the status.
template <typename T>
Required Output(const char* name, T* output) {
  if (output != nullptr) *output = {};
  return {name, output != nullptr};
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_API_CALL_H_
