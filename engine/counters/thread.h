#ifndef SLABCACHE_ENGINE_COUNTERS_THREAD_H_
#define SLABCACHE_ENGINE_COUNTERS_THREAD_H_

#include <unistd.h>

#include <cstdint>

namespace slabcache::internal {

// What a thread remembers between calls, for every cache alike. A forked child
// starts afresh.
struct ThisThread {
  static constexpr uint32_t kUnknown = UINT32_MAX;

  uint32_t id = kUnknown;  // The kernel's, unique in the PID namespace.
  uint32_t shard = 0;      // The one it last locked, before masking.

  uint32_t Identify() {
    if (id == kUnknown) [[unlikely]] {
      id = shard = gettid();
    }
    return id;
  }
};

// The initial-exec model makes access one load, where the default is a call.
[[gnu::tls_model(
    "initial-exec")]] inline constinit thread_local ThisThread this_thread;

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_COUNTERS_THREAD_H_
