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

slabcache_status Handle::StoreTagged(nb::handle key, const Encoded& value,
                                     int64_t ttl_ms, nb::handle tags,
                                     uint32_t condition, uint64_t cas) const {
  const std::string_view name = ViewOf(key);
  const Keys names(tags, "tag");
  const slabcache_bytes part = {value.data.data(), value.data.size()};
  const slabcache_write write = {sizeof write,
                                 &part,
                                 1,
                                 names.views.data(),
                                 names.views.size(),
                                 ttl_ms,
                                 value.flags,
                                 condition,
                                 cas};
  return RunCopying(part.size, [&](slabcache_t* cache) {
    return slabcache_store(cache, name.data(), name.size(), &write);
  });
}

void* Handle::Destination::Allocate(void* context, size_t size,
                                    const slabcache_item* item) {
  auto& to = *static_cast<Destination*>(context);
  to.needed = size;
  to.bytes.reset();
  if (size >= kLongCopySize) return nullptr;
  if ((item->flags == kTextFlags || item->flags == kIntegerFlags) &&
      size <= sizeof to.text)
    return to.text;
  to.bytes = nb::steal(
      PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
  if (to.bytes.is_valid()) return PyBytes_AS_STRING(to.bytes.ptr());
  PyErr_Clear();  // Read() tries again, where it can raise.
  return nullptr;
}

void* Handle::Destination::Reuse(void* context, size_t size,
                                 const slabcache_item*) {
  auto& to = *static_cast<Destination*>(context);
  to.needed = size;
  return size <= ViewOfBytes(to.bytes).size()
             ? PyBytes_AS_STRING(to.bytes.ptr())
             : nullptr;
}

void Handle::Close() {
  std::shared_ptr<slabcache_t> share = std::move(engine_);
  const ReleasedGil released;  // The last user of a file writes it to disk.
  share.reset();
}

}  // namespace slabcache::python
