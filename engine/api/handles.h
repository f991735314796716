// The handles that are open. A slabcache_t* is not an address but a number that
// is never used twice, so a call on a handle that has been closed is safe at
// any time. That matters most in exit(), which destroys a static cache while
// other threads may be using it.
#ifndef SLABCACHE_ENGINE_API_HANDLES_H_
#define SLABCACHE_ENGINE_API_HANDLES_H_

#include <atomic>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "engine/storage/handle.h"
#include "engine/time/clock.h"
#include "slabcache/options.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

struct NumberedHandle final : Handle {
  using Handle::Handle;

  uintptr_t number = 0;
  NumberedHandle* next_to_close = nullptr;
};

// By the low bits of their numbers.
inline constexpr uintptr_t kMostHandles = 1 << 16;
inline constinit std::atomic<NumberedHandle*> open_handles[kMostHandles] = {};

// Null if it is closed. Otherwise it lasts until the end of the present call.
inline NumberedHandle* FindHandle(slabcache_t* cache) {
  const auto number = reinterpret_cast<uintptr_t>(cache);
  NumberedHandle* handle =
      open_handles[number % kMostHandles].load(std::memory_order_acquire);
  return handle != nullptr && handle->number == number ? handle : nullptr;
}

// Handle::Renew(), for a call that is using no other view.
[[gnu::cold]] slabcache_status RenewView(slabcache_t* cache, const Core& view);

// ToStatus(), with the path at the start of the message.
slabcache_status AboutFile(const char* path, const absl::Status& status);

// Opens the file at `path`, or with a null one private memory.
slabcache_status OpenHandle(const char* path, const Options& options,
                            const ClockSource& clock, slabcache_t** cache);

void CloseHandle(slabcache_t* cache);
// For a signal handler, which cannot wait for the call that it interrupted. No
// write starts from now on, and the next open or close does the rest.
void CloseHandleLater(slabcache_t* cache);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_API_HANDLES_H_
