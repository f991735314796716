#include "engine/api/handles.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "engine/error.h"
#include "engine/storage/open.h"

namespace slabcache::internal {

slabcache_status AboutFile(const char* path, const absl::Status& status) {
  if (status.ok()) return SLABCACHE_OK;
  return ToStatus({status.code(), absl::StrCat(absl::Utf8SafeCHexEscape(path),
                                               ": ", status.message())});
}

slabcache_status OpenHandle(const char* path, const Options& options,
                            const ClockSource& clock, slabcache_t** cache) {
  if (path != nullptr && *path == '\0') {
    return Fail(SLABCACHE_INVALID_ARGUMENT,
                "the path is empty; a private cache takes a null one");
  }
  const NoCancellation no_cancellation;
  Handle::FreeClosed();
  Handle::FinishLateCloses();
  const absl::StatusOr<Handle*> handle = path != nullptr
                                             ? OpenShared(path, options, clock)
                                             : OpenPrivate(options, clock);
  if (!handle.ok()) {
    return path != nullptr ? AboutFile(path, handle.status())
                           : ToStatus(handle.status());
  }
  *cache = reinterpret_cast<slabcache_t*>(*handle);
  return SLABCACHE_OK;
}

}  // namespace slabcache::internal
