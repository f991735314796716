// Changes the memory limit of a cache that is in use.
//
// A cache shrinks by giving up its last pages, a few at a time, with writers
// stopped only for each step. It grows first by taking such pages back. Beyond
// that it needs new ones; see engine/storage/growth.h.
//
// Each step takes effect with one write of the header, so a kill leaves the
// cache whole, with the old limit, the new one or one in between.
#ifndef SLABCACHE_ENGINE_STORAGE_RESIZE_H_
#define SLABCACHE_ENGINE_STORAGE_RESIZE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "engine/storage/connection.h"

namespace slabcache::internal {

enum class Resizing {
  kInUse,
  kOnlyUp,  // The same, but a limit that is higher already stays.
  kAlone,   // No one else can be waiting.
};

// After a failure, the limit is as it was. Cancelled means that the connection
// is closing.
absl::Status Resize(Connection& connection, uint64_t limit, Resizing how);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_RESIZE_H_
