// The C functions that act on an open cache as a whole.
#include "engine/api/call.h"
#include "engine/api/handles.h"
#include "engine/error.h"
#include "engine/operations/heap.h"
#include "engine/operations/transaction.h"
#include "engine/recovery/check.h"
#include "engine/storage/resize.h"
#include "engine/storage/snapshot.h"
#include "slabcache/slabcache.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

const char* slabcache_version() { return "0.2.0"; }

// In a signal handler that interrupted a call, this and the functions that
// close a listing or a listener leak the memory, since the heap may be locked.
void slabcache_free(void* memory) {
  Checked([memory] {
    HeapFree()(memory);
    return SLABCACHE_OK;
  });
}

void slabcache_close(slabcache_t* cache) {
  if (cache == nullptr) return;
  if (IsInCall()) return CloseHandleLater(cache);
  Checked([cache] {
    CloseHandle(cache);
    return SLABCACHE_OK;
  });
}

slabcache_status slabcache_get_origin(slabcache_t* cache,
                                      slabcache_origin* origin) {
  return CallOnHandle(
      cache,
      [&](const Handle& handle) {
        *origin = handle.origin();
        return SLABCACHE_OK;
      },
      Output("the place for the origin", origin));
}

slabcache_status slabcache_get_changes(slabcache_t* cache, uint32_t* changes) {
  return CallOnHandle(
      cache,
      [&](const Handle& handle) {
        *changes = handle.changes();
        return SLABCACHE_OK;
      },
      Output("the place for the changes", changes));
}

slabcache_status slabcache_resize(slabcache_t* cache, uint64_t bytes) {
  return CallOnHandle(cache, [bytes](Handle& handle) {
    const absl::Status status =
        handle.WithConnection([bytes](Connection& connection) {
          return Resize(connection, bytes, Resizing::kInUse);
        });
    Retirable::FreeRetired();
    return ToStatus(status);
  });
}

slabcache_status slabcache_get_time(slabcache_t* cache, int64_t* now_ms) {
  return CallWithoutLookup(
      cache,
      [&](const Core& core) {
        *now_ms = static_cast<int64_t>(core.clock.Precise());
        return SLABCACHE_OK;
      },
      Output("the place for the time", now_ms));
}

slabcache_status slabcache_snapshot(slabcache_t* cache, const char* path) {
  return Call(
      cache,
      [&](Core& core) { return AboutFile(path, WriteSnapshot(core, path)); },
      Required{"the path", path != nullptr});
}

slabcache_status slabcache_check(slabcache_t* cache) {
  return Call(cache, [](Core& core) {
    return TransactExclusively(core, core.clock.Now(), [&](Session&) {
      return Attempt(ToStatus(FindFault(core)));
    });
  });
}
