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

  // slabcache_store(), with the tags in an iterable.
  slabcache_status StoreTagged(nb::handle key, const Encoded& value,
                               int64_t ttl_ms, nb::handle tags,
                               uint32_t condition, uint64_t cas = 0) const;

  // Returns the value, or null for a miss.
  nb::object Get(nb::handle key, slabcache_item& item, bool raw = false) const {
    return Read(key, 0, SIZE_MAX, item, raw);
  }

  // The same for a range of the value, which must be `raw` unless it is whole.
  nb::object Read(nb::handle key, uint64_t offset, size_t size,
                  slabcache_item& item, bool raw) const {
    const std::string_view name = ViewOf(key);
    Destination to;
    auto get = [&](slabcache_t* cache, slabcache_allocator allocator) {
      return slabcache_get_into(cache, name.data(), name.size(), offset, size,
                                allocator, &to, &to.copied, &item);
    };
    slabcache_status status = get(engine(), Destination::Allocate);
    while (status == SLABCACHE_BUFFER_TOO_SMALL) [[unlikely]] {
      to.bytes = MakeUnfilledBytes(to.needed);
      status = RunLong(
          [&](slabcache_t* cache) { return get(cache, Destination::Reuse); });
    }
    if (status != SLABCACHE_OK && !Succeeded(status)) return {};
    const uint32_t flags = raw ? kBytesFlags : item.flags;
    if (!to.bytes.is_valid()) return codec_.Decode({to.text, to.copied}, flags);
    const std::string_view data = ViewOfBytes(to.bytes);
    if (data.size() != to.copied)
      return codec_.Decode(data.substr(0, to.copied), flags);
    return flags == kBytesFlags ? std::move(to.bytes)
                                : codec_.Decode(data, flags, to.bytes);
  }

  static nb::object MakeUnfilledBytes(size_t size) {
    return Own(
        PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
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

  // Where a get copies a value: into the bytes object that is returned or
  // deserialized, or onto the stack if it is a short text or number.
  struct Destination {
    // With the GIL. It declines a long copy. Making bytes runs no Python code.
    static void* Allocate(void* context, size_t size,
                          const slabcache_item* item);
    // Without the GIL, when `bytes` has been made for the size that was needed.
    static void* Reuse(void* context, size_t size, const slabcache_item* item);

    nb::object bytes;
    size_t needed;
    size_t copied;
    char text[4096];
  };

  std::shared_ptr<slabcache_t> engine_;
  const int64_t default_ttl_ms_;
  const Codec codec_;
};

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_HANDLE_H_
