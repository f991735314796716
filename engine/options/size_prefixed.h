// Copies the C structs that start with their own size across the interface. The
// caller's header may be older or newer than the library, so its struct may be
// shorter or longer than ours; slabcache.h states the rules.
#ifndef SLABCACHE_ENGINE_OPTIONS_SIZE_PREFIXED_H_
#define SLABCACHE_ENGINE_OPTIONS_SIZE_PREFIXED_H_

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "engine/status_macros.h"

namespace slabcache::internal {

// The caller's struct is passed as bytes, since it need not be a whole one of
// ours.
inline uint64_t SizeField(const void* theirs) {
  uint64_t size = 0;
  std::memcpy(&size, theirs, sizeof size);
  return size;
}

// The limits catch most sizes that were never set.
inline absl::StatusOr<uint64_t> ReadStructSize(const void* theirs) {
  constexpr uint64_t kLargestSize = 4096;
  const uint64_t size = SizeField(theirs);
  if (size != 0 && size <= kLargestSize && size % sizeof size == 0) return size;
  return absl::InvalidArgumentError(absl::StrCat(
      "the struct's size field is ", size, ", but must be its sizeof"));
}

// Fields that the caller lacks are 0. A field that we lack must be 0 too, since
// it asks for something that this library cannot do.
template <typename Struct>
[[gnu::noinline]] absl::StatusOr<Struct> CopyFromCaller(const Struct* theirs) {
  SLABCACHE_ASSIGN_OR_RETURN(const uint64_t size, ReadStructSize(theirs));
  const auto* bytes = reinterpret_cast<const char*>(theirs);
  for (uint64_t offset = sizeof(Struct); offset < size; ++offset) {
    if (bytes[offset] == 0) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the struct sets a field at byte ", offset,
                     " that this version of the library does not have"));
  }
  Struct ours = {};
  std::memcpy(&ours, bytes, std::min<uint64_t>(size, sizeof ours));
  return ours;
}

// Fills the fields that both sides have, and zeroes those that we lack. The
// caller's size then says how much was filled.
template <typename Struct>
absl::Status CopyToCaller(Struct ours, Struct* theirs) {
  SLABCACHE_ASSIGN_OR_RETURN(const uint64_t size, ReadStructSize(theirs));
  ours.size = std::min<uint64_t>(size, sizeof ours);
  std::memset(theirs, 0, size);
  std::memcpy(theirs, &ours, ours.size);
  return absl::OkStatus();
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPTIONS_SIZE_PREFIXED_H_
