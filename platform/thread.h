// The calling thread: what it remembers between calls, and how it waits.
#ifndef SLABCACHE_PLATFORM_THREAD_H_
#define SLABCACHE_PLATFORM_THREAD_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace slabcache::internal {

// The same for every cache that the thread uses.
struct ThisThread {
  static constexpr uint32_t kNumbers = 256;

  // Differs from every other thread's, on the whole host. 0 until Identify().
  uint64_t token = 0;
  // The writer slot that it last locked, before masking.
  uint32_t writer_slot = 0;
  // Counts down to its next try for a row of counters of its own.
  uint16_t counts_until_claim = 0;
  // Below kNumbers, and no other living thread of the process has it. It is 0
  // until Identify(), and while all the numbers are taken.
  uint8_t number = 0;
  // Whether it is running the library's code, where a signal handler must not
  // enter again.
  bool in_call = false;

  void Identify();
  // Call in a forked child, where no other thread exists.
  void StartAfresh();
};

// The initial-exec model makes access one load, where the default is a call.
[[gnu::tls_model(
    "initial-exec")]] inline constinit thread_local ThisThread this_thread;

// Sets this_thread.in_call for a scope.
template <bool kInCall>
class InCallScope {
 public:
  InCallScope() { Set(kInCall); }
  InCallScope(const InCallScope&) = delete;
  InCallScope& operator=(const InCallScope&) = delete;
  ~InCallScope() { Set(!kInCall); }

 private:
  static void Set(bool in_call) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    this_thread.in_call = in_call;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
};
using LibraryCall = InCallScope<true>;
// Within a LibraryCall: a stretch that holds no lock, and in which the caller's
// code may call the library again.
using CallerCode = InCallScope<false>;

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
