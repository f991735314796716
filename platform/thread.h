// The calling thread: what it remembers between calls, and how it waits.
#ifndef SLABCACHE_PLATFORM_THREAD_H_
#define SLABCACHE_PLATFORM_THREAD_H_

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "platform/atomic.h"

namespace slabcache::internal {

// What a thread tells the others about its calls; see platform/epoch.h. The
// epochs are 0 when there is no such call.
struct alignas(kCacheLine) Announcement {
  uint64_t call;
  uint64_t outer_call;  // The outermost one that is running its caller's code.
  bool is_taken;
};
// Stands in until the thread's first call, which it sends to the slow path.
inline constinit Announcement no_announcement = {.call = 1};

// The same for every cache that the thread uses.
struct ThisThread {
  static constexpr uint32_t kNumbers = 256;

  // Differs from every other thread's, on the whole host. 0 until Identify().
  uint64_t id = 0;
  uint64_t random = 0;  // For sampling events.
  // The writer slot that it last locked, before masking.
  uint32_t writer_slot = 0;
  // Counts down to its next try for a row of its own; see sync/thread_rows.h.
  uint16_t counts_until_claim = 0;
  // Below kNumbers, and no other living thread of the process has it. It is 0
  // until Identify(), and while all the numbers are taken.
  uint8_t number = 0;
  Announcement* announcement = &no_announcement;

  void Identify();
  // Call in a forked child, where no other thread exists.
  void StartAfresh();
};

// The initial-exec model makes access one load, where the default is a call.
// Only glibc keeps room for it in a library that dlopen() loads.
#ifdef __GLIBC__
[[gnu::tls_model("initial-exec")]]
#endif
inline constinit thread_local ThisThread this_thread;

// Defers pthread_cancel() for a scope.
class NoCancellation {
 public:
  NoCancellation();
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation();

 private:
  int previous_;
};

// A buffer of the thread's own, which is freed when the thread ends. Null if it
// does not exist and `create` is false, or if the heap is full.
inline constexpr size_t kThreadBufferSize = 8192;
void* ThreadBuffer(bool create);

// Tells the processor that the thread is spinning.
inline void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}
void Yield();
// A cancellation point. A signal may end it early.
void Sleep(std::chrono::microseconds time);

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_THREAD_H_
