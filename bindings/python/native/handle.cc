#include "handle.h"

#include <unordered_set>

namespace slabcache::python {
namespace {

// Guarded by the GIL.
std::unordered_set<Handle*>& LiveHandles() {
  static auto& handles = *new std::unordered_set<Handle*>;
  return handles;
}

int64_t ReadClock(void* now_ms) {
  return static_cast<std::atomic<int64_t>*>(now_ms)->load();
}

}  // namespace

Handle::Handle(const char* path, const char* options, const ManualClock* clock,
               Codec codec, int64_t default_ttl_ms)
    : default_ttl_ms_(default_ttl_ms), codec_(std::move(codec)) {
  const auto now_ms = clock != nullptr ? clock->now_ms : nullptr;
  slabcache_t* cache = nullptr;
  slabcache_status status = SLABCACHE_OK;
  {
    const ReleasedGil released;
    status = now_ms ? slabcache_open_with_clock(path, options, ReadClock,
                                                now_ms.get(), &cache)
                    : slabcache_open(path, options, &cache);
  }
  Check(status);
  // The deleter keeps the clock for as long as the engine may read it.
  engine_.reset(cache, [now_ms](slabcache_t* open) { slabcache_close(open); });
  LiveHandles().insert(this);
}

Handle::~Handle() { LiveHandles().erase(this); }

void Handle::CloseAllAtExit() {
  // Unlike Python's atexit, this runs after all code that could use a cache.
  Py_AtExit([] {
    for (Handle* handle : LiveHandles()) handle->engine_.reset();
  });
}

void Handle::Close() {
  std::shared_ptr<slabcache_t> share = std::move(engine_);
  const ReleasedGil released;  // The last user of a file writes it to disk.
  share.reset();
}

}  // namespace slabcache::python
