// What every C function does around its work: it refuses to be entered twice on
// one thread, checks the arguments, and lets no exception out.
#ifndef SLABCACHE_ENGINE_API_CALL_H_
#define SLABCACHE_ENGINE_API_CALL_H_

#include <span>
#include <string_view>

#include "absl/base/optimization.h"
#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "engine/api/handles.h"
#include "engine/error.h"
#include "engine/options/size_prefixed.h"
#include "platform/epoch.h"
#include "platform/inline.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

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

[[gnu::cold, gnu::noinline]] inline slabcache_status RejectKey(const char* name,
                                                               size_t size) {
  if (size - 1 < SLABCACHE_MAX_KEY_SIZE) return RejectNull(name);
  return RejectNumber(absl::StrCat(name, "'s size").c_str(), size,
                      "1 to 8192 bytes");
}

// Each kind of argument knows whether it is valid, and if not, why.
struct Key {
  const void* bytes;
  size_t size;
  const char* name = "the key";

  bool valid() const {
    return bytes != nullptr && size - 1 < SLABCACHE_MAX_KEY_SIZE;
  }
  slabcache_status Reject() const { return RejectKey(name, size); }
};

struct Required {
  const char* name;
  bool present;

  bool valid() const { return present; }
  slabcache_status Reject() const { return RejectNull(name); }
};

struct Bytes {
  Bytes(const char* name, const void* bytes, size_t size)
      : name(name), bytes(bytes), size(size) {}

  const char* name;
  const void* bytes;
  size_t size;

  bool valid() const {
    return ABSL_PREDICT_TRUE(bytes != nullptr) || size == 0;
  }
  slabcache_status Reject() const { return RejectNull(name); }
};

inline slabcache_status CheckTags(const slabcache_bytes* tags, size_t count) {
  if (count > SLABCACHE_MAX_TAGS)
    return RejectNumber("the number of tags", count, "at most 16");
  if (tags == nullptr && count != 0) return RejectNull("the array of tags");
  for (const slabcache_bytes& tag : std::span(tags, count)) {
    const Key name = {tag.data, tag.size, "a tag"};
    if (!name.valid()) return name.Reject();
  }
  return SLABCACHE_OK;
}

// Returns body(const Struct&), with CopyFromCaller()'s copy unless the caller's
// struct is just like ours.
template <typename Struct, typename Body>
slabcache_status WithWholeStruct(const Struct* theirs, Body body) {
  Struct copy;
  if (SizeField(theirs) != sizeof copy) [[unlikely]] {
    const absl::StatusOr<Struct> copied = CopyFromCaller(theirs);
    if (!copied.ok()) return ToStatus(copied.status());
    theirs = &(copy = *copied);
  }
  return body(*theirs);
}

template <typename Body, typename... Arguments>
SLABCACHE_INLINE slabcache_status RunIfValid(Body body,
                                             const Arguments&... arguments) {
  slabcache_status status = SLABCACHE_OK;
  [[maybe_unused]] auto accept = [&status](const auto& argument) {
    if (argument.valid()) [[likely]] {
      return true;
    }
    status = argument.Reject();
    return false;
  };
  return (accept(arguments) && ...) ? body() : status;
}

// Runs body() as a call of the library, if every argument is valid.
template <typename Body, typename... Arguments>
SLABCACHE_INLINE slabcache_status Checked(Body body, Arguments... arguments) {
  // The interrupted call may hold a lock of the cache's, or the heap's.
  Announcement* const announcement = LibraryCall::AnnouncementForNewCall();
  if (announcement == nullptr) [[unlikely]] {
    return IsInCall() ? SLABCACHE_REENTERED : SLABCACHE_NO_MEMORY;
  }
  const LibraryCall call(*announcement);
  return Guard([&] { return RunIfValid(body, arguments...); });
}

// Runs body(Core&) on the handle's latest view, and again if that view turns
// out to be superseded.
template <typename Body>
SLABCACHE_INLINE slabcache_status RunOnLatestView(slabcache_t* cache,
                                                  Body body) {
  for (;;) {
    const Handle* const handle = FindHandle(cache);
    if (handle == nullptr) [[unlikely]] {
      return cache == nullptr ? RejectNull("the cache") : SLABCACHE_CLOSED;
    }
    Core& core = handle->core();
    slabcache_status status = body(core);
    if (status != SLABCACHE_CLOSED) [[likely]] {
      return status;
    }
    status = RenewView(cache, core);
    if (status != SLABCACHE_OK) return status;
  }
}

// Checked() for body(Core&).
template <typename Body, typename... Arguments>
SLABCACHE_INLINE slabcache_status Call(slabcache_t* cache, Body body,
                                       Arguments... arguments) {
  return Checked([&] { return RunOnLatestView(cache, body); }, arguments...);
}

// RunOnLatestView() for a body that neither looks a key up nor takes a slot.
// Those are the steps at which other calls learn that their view is out of
// date.
template <typename Body>
slabcache_status RunWithoutLookup(slabcache_t* cache, Body body) {
  return RunOnLatestView(cache, [&](Core& core) {
    if (!core.IsCurrent()) return SLABCACHE_CLOSED;
    const slabcache_status status = body(core);
    return core.IsCurrent() ? status : SLABCACHE_CLOSED;
  });
}

template <typename Body, typename... Arguments>
slabcache_status CallWithoutLookup(slabcache_t* cache, Body body,
                                   Arguments... arguments) {
  return Checked([&] { return RunWithoutLookup(cache, body); }, arguments...);
}

// Checked() for body(Handle&).
template <typename Body, typename... Arguments>
slabcache_status CallOnHandle(slabcache_t* cache, Body body,
                              Arguments... arguments) {
  auto run = [&] {
    Handle* const handle = FindHandle(cache);
    return handle != nullptr ? body(*handle) : SLABCACHE_CLOSED;
  };
  return Checked(run, Required{"the cache", cache != nullptr}, arguments...);
}

// Lets the caller free or test an output whatever the status.
template <typename T>
Required Output(const char* name, T* output) {
  if (output != nullptr) *output = {};
  return {name, output != nullptr};
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_API_CALL_H_
