// An open cache, as Python threads share it.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_HANDLE_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_HANDLE_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "codec.h"
#include "interpreter.h"
#include "reading.h"
#include "slabcache/slabcache.h"

namespace slabcache::python {

// The engine reads its clock without the GIL, so this cannot be Python code.
struct ManualClock {
  std::shared_ptr<std::atomic<int64_t>> now_ms =
      std::make_shared<std::atomic<int64_t>>(0);
};

// A handle is unconnected, then open, then closed. Closing is safe at any
// moment, with or without the GIL, because it is so in the engine.
class Handle {
 public:
  Handle(const ManualClock* clock, Codec codec, int64_t default_ttl_ms);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  // Has handles that outlive the interpreter closed too: after a reboot, the
  // engine does not trust a file that was left open.
  static void CloseAllAtExit();

  // Opens the cache. False if another thread did so first, or closed it.
  bool Connect(const char* path, const char* options);
  void Close();
  bool closed() const { return closed_; }
  const Codec& codec() const { return codec_; }

  int Traverse(visitproc visit, void* arg) const {
    return codec_.Traverse(visit, arg);
  }

  // If the handle is unconnected, this calls its Python object's _open().
  slabcache_t* engine() const {
    slabcache_t* engine = engine_.load(std::memory_order_acquire);
    return engine != nullptr ? engine : OpenOrRaise();
  }

  int64_t TtlMs(nb::handle ttl) const {
    return ttl.is_none() ? default_ttl_ms_ : ToMilliseconds(ttl);
  }

  // Returns call(engine), and lets other threads run meanwhile.
  template <typename Call>
  [[gnu::noinline]] slabcache_status RunLong(Call call) const {
    slabcache_t* cache = engine();
    const ReleasedGil released;
    return call(cache);
  }

  // Returns call(engine), which copies `size` bytes.
  template <typename Call>
  slabcache_status RunCopying(size_t size, Call call) const {
    return size < kLongCopySize ? call(engine()) : RunLong(call);
  }

  // slabcache_store(), with the tags in an iterable.
  slabcache_status Store(nb::handle key, const Encoded& value, int64_t ttl_ms,
                         nb::handle tags, uint32_t condition = SLABCACHE_ALWAYS,
                         uint64_t cas = 0) const;

  // The same with no tags or condition, which is quicker.
  slabcache_status Set(nb::handle key, const Encoded& value,
                       int64_t ttl_ms) const {
    if (!value.parts.empty()) return Store(key, value, ttl_ms, nb::tuple());
    const Key name(key);
    return RunCopying(value.data.size(), [&](slabcache_t* cache) {
      return slabcache_set(cache, name.data(), name.size(), value.data.data(),
                           value.data.size(), value.flags, ttl_ms);
    });
  }

  // Returns the value, or null for a miss.
  nb::object Get(nb::handle key, slabcache_item& item, bool raw = false) const {
    return Read(key, 0, SIZE_MAX, item, raw);
  }

  // The same for a range of the value, which must be `raw` unless it is whole.
  nb::object Read(nb::handle key, uint64_t offset, size_t size,
                  slabcache_item& item, bool raw) const {
    const Key name(key);
    Reading reading(codec_);
    Destination to(reading, raw);
    size_t copied = 0;
    const slabcache_status status = reading.End(
        slabcache_get_into(engine(), name.data(), name.size(), offset, size,
                           Destination::Allocate, &to, &copied, &item));
    if (status != SLABCACHE_OK) return {};
    return to.Decode(key, copied, item.flags);
  }

  // Fills `item` without copying the value. False for a miss.
  bool Peek(nb::handle key, slabcache_item& item) const {
    const Key name(key);
    return Check(slabcache_get(engine(), name.data(), name.size(), nullptr, 0,
                               &item)) != SLABCACHE_NOT_FOUND;
  }

  bool Delete(nb::handle key) const {
    const Key name(key);
    return Succeeded(slabcache_delete(engine(), name.data(), name.size()));
  }

 private:
  [[gnu::cold]] slabcache_t* OpenOrRaise() const;
  // Marks the handle closed, and returns what there is to close.
  slabcache_t* Disconnect();

  std::atomic<slabcache_t*> engine_ = nullptr;
  std::atomic<bool> closed_ = false;
  const int64_t default_ttl_ms_;
  const Codec codec_;
  const std::shared_ptr<std::atomic<int64_t>> now_ms_;
};

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_HANDLE_H_
