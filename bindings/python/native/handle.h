// An open cache, as Python threads share it.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_HANDLE_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_HANDLE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "codec.h"
#include "interpreter.h"
#include "slabcache/slabcache.h"

namespace slabcache::python {

// The engine reads its clock without the GIL, so this cannot be Python code.
struct ManualClock {
  std::shared_ptr<std::atomic<int64_t>> now_ms =
      std::make_shared<std::atomic<int64_t>>(0);
};

// Closing is safe at any moment, by two rules:
//  - A short call keeps the GIL, which Close() needs too, and runs no Python
//    code between taking engine() and returning from the engine.
//  - A call that releases the GIL shares ownership of the engine, so the last
//    such call to return is the one that closes it.
class Handle {
 public:
  Handle(const char* path, const char* options, const ManualClock* clock,
         Codec codec, int64_t default_ttl_ms);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  // Has handles that outlive the interpreter closed too: after a reboot, the
  // engine does not trust a file that was left open.
  static void CloseAllAtExit();

  void Close();
  bool closed() const { return engine_ == nullptr; }
  const Codec& codec() const { return codec_; }

  slabcache_t* engine() const {
    if (closed()) [[unlikely]] {
      Raise("ClosedError", "the cache is closed");
    }
    return engine_.get();
  }

  int64_t TtlMs(nb::handle ttl) const {
    return ttl.is_none() ? default_ttl_ms_ : ToMilliseconds(ttl);
  }

  // Returns call(engine), and lets other threads run meanwhile.
  template <typename Call>
  [[gnu::noinline]] slabcache_status RunLong(Call call) const {
    engine();
    std::shared_ptr<slabcache_t> share = engine_;
    const ReleasedGil released;
    return call(std::exchange(share, nullptr).get());
  }

  // Returns call(engine), which copies `size` bytes.
  template <typename Call>
  slabcache_status RunCopying(size_t size, Call call) const {
    return size < kLongCopySize ? call(engine()) : RunLong(call);
  }

  // Stores through slabcache_set() or a function like it.
  template <auto kStore, typename... Token>
  slabcache_status Store(nb::handle key, const Encoded& value, int64_t ttl_ms,
                         Token... token) const {
    const std::string_view name = ViewOf(key);
    return RunCopying(value.data.size(), [&](slabcache_t* cache) {
      return kStore(cache, name.data(), name.size(), value.data.data(),
                    value.data.size(), value.flags, ttl_ms, token...);
    });
  }

  // Returns the value, or null for a miss. get(engine, buffer, capacity) fills
  // `item` as slabcache_get() does.
  template <typename Get>
  nb::object Read(const slabcache_item& item, Get get, bool raw = false) const {
    // Most values fit, and for them one more copy is cheaper than a second
    // lookup that follows the size.
    char buffer[4096];
    const slabcache_status status = get(engine(), buffer, sizeof buffer);
    if (status == SLABCACHE_OK) [[likely]] {
      return codec_.Decode({buffer, item.size}, raw ? kBytesFlags : item.flags);
    }
    if (Check(status) == SLABCACHE_NOT_FOUND) return {};
    return ReadLarge(item, get, raw);
  }

  nb::object Get(nb::handle key, slabcache_item& item, bool raw = false) const {
    const std::string_view name = ViewOf(key);
    return Read(
        item,
        [name, &item](slabcache_t* cache, void* buffer, size_t capacity) {
          return slabcache_get(cache, name.data(), name.size(), buffer,
                               capacity, &item);
        },
        raw);
  }

  // Fills `item` without copying the value. False for a miss.
  bool Peek(nb::handle key, slabcache_item& item) const {
    const std::string_view name = ViewOf(key);
    return Check(slabcache_get(engine(), name.data(), name.size(), nullptr, 0,
                               &item)) != SLABCACHE_NOT_FOUND;
  }

  bool Delete(nb::handle key) const {
    const std::string_view name = ViewOf(key);
    return Succeeded(slabcache_delete(engine(), name.data(), name.size()));
  }

 private:
  // About ten microseconds of copying. Winning the GIL back from a busy thread
  // takes milliseconds, so shorter calls keep it.
  static constexpr size_t kLongCopySize = size_t{256} * 1024;

  // Reads straight into a bytes object. The value may change between tries.
  template <typename Get>
  [[gnu::noinline]] nb::object ReadLarge(const slabcache_item& item, Get get,
                                         bool raw) const {
    while (true) {
      const size_t capacity = item.size;
      const nb::object bytes = MakeUnfilledBytes(capacity);
      char* buffer = PyBytes_AS_STRING(bytes.ptr());
      const slabcache_status status =
          Check(RunCopying(capacity, [&](slabcache_t* cache) {
            return get(cache, buffer, capacity);
          }));
      if (status == SLABCACHE_NOT_FOUND) return {};
      if (status == SLABCACHE_OK) {
        return codec_.Decode({buffer, item.size},
                             raw ? kBytesFlags : item.flags,
                             item.size == capacity ? bytes : nb::object());
      }
    }
  }

  static nb::object MakeUnfilledBytes(size_t size) {
    return Own(
        PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
  }

  std::shared_ptr<slabcache_t> engine_;
  const int64_t default_ttl_ms_;
  const Codec codec_;
};

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_HANDLE_H_
