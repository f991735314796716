#include "handle.h"

#include <unordered_set>
#include <utility>

namespace slabcache::python {
namespace {

// Guards LiveHandles(), in a build of Python that has no GIL to do so.
nb::ft_mutex live_handles_mutex;

std::unordered_set<Handle*>& LiveHandles() {
  static auto& handles = *new std::unordered_set<Handle*>;
  return handles;
}

int64_t ReadClock(void* now_ms) {
  return static_cast<std::atomic<int64_t>*>(now_ms)->load();
}

}  // namespace

Handle::Handle(const ManualClock* clock, Codec codec, int64_t default_ttl_ms)
    : default_ttl_ms_(default_ttl_ms),
      codec_(std::move(codec)),
      now_ms_(clock != nullptr ? clock->now_ms : nullptr) {
  const nb::ft_lock_guard lock(live_handles_mutex);
  LiveHandles().insert(this);
}

Handle::~Handle() {
  slabcache_close(Disconnect());
  const nb::ft_lock_guard lock(live_handles_mutex);
  LiveHandles().erase(this);
}

void Handle::CloseAllAtExit() {
  // Unlike Python's atexit, this runs after all code that could use a cache.
  Py_AtExit([] {
    for (Handle* handle : LiveHandles()) slabcache_close(handle->Disconnect());
  });
}

bool Handle::Connect(const char* path, const char* options) {
  slabcache_status status = SLABCACHE_OK;
  bool is_first = false;
  {
    const ReleasedGil released;
    slabcache_t* cache = nullptr;
    status = now_ms_ ? slabcache_open_with_clock(path, options, ReadClock,
                                                 now_ms_.get(), &cache)
                     : slabcache_open(path, options, &cache);
    if (status == SLABCACHE_OK) {
      slabcache_t* none = nullptr;
      is_first = engine_.compare_exchange_strong(none, cache);
      if (!is_first) slabcache_close(cache);
      if (closed_) slabcache_close(Disconnect());
    }
  }
  Check(status);
  return is_first && !closed_;
}

slabcache_t* Handle::OpenOrRaise() const {
  if (!closed_) {
    const nb::object open = nb::find(this).attr("_open");
    Own(CallOrPark(PyObject_CallNoArgs, open.ptr()));
  }
  slabcache_t* engine = engine_;
  if (engine == nullptr) Raise("ClosedError", "the cache is closed");
  return engine;
}

slabcache_t* Handle::Disconnect() {
  closed_ = true;
  return engine_.exchange(nullptr);
}

void Handle::Close() {
  const ReleasedGil released;  // The last user of a file writes it to disk.
  slabcache_close(Disconnect());
}

slabcache_status Handle::Store(nb::handle key, const Encoded& value,
                               int64_t ttl_ms, nb::handle tags,
                               uint32_t condition, uint64_t cas) const {
  const Key name(key);
  const Keys names(tags, "tag");
  const slabcache_bytes whole = {value.data.data(), value.data.size()};
  const bool is_whole = value.parts.empty();
  const slabcache_write write = {
      .size = sizeof write,
      .parts = is_whole ? &whole : value.parts.data(),
      .part_count = is_whole ? 1 : value.parts.size(),
      .tags = names.views.data(),
      .tag_count = names.views.size(),
      .ttl_ms = ttl_ms,
      .flags = value.flags,
      .condition = condition,
      .cas = cas};
  return RunCopying(value.size(), [&](slabcache_t* cache) {
    return slabcache_store(cache, name.data(), name.size(), &write);
  });
}

}  // namespace slabcache::python
