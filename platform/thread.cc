#include "platform/thread.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <ctime>

#include "platform/process.h"

namespace slabcache::internal {
namespace {

// A process starts at a random id and counts up, so its threads pick
// different rows of any small table.
constinit std::atomic<uint64_t> next_id = 0;
constinit std::atomic<bool> number_is_taken[ThisThread::kNumbers] = {};

// It takes the key's value, since macOS has freed this_thread by the time that
// a key's destructor runs, and gives it a fresh one.
void GiveNumberBack(void* is_taken) {
  this_thread.number = 0;
  *static_cast<std::atomic<bool>*>(is_taken) = false;
}

// Keys rather than thread_local objects: they still work while the thread's
// destructors run, and they keep the buffer out of the scarce static TLS.
struct Keys {
  bool exist;
  pthread_key_t number, buffer;
};
constinit Keys keys = {};

// As early as possible, since the C library takes heap memory to set a later
// key, which a signal handler must not.
[[gnu::constructor(101)]] void CreateKeys() {
  keys.exist = pthread_key_create(&keys.number, GiveNumberBack) == 0 &&
               pthread_key_create(&keys.buffer, std::free) == 0;
}

}  // namespace

void ThisThread::Identify() {
  if (id == 0) {
    uint64_t unset = 0;
    next_id.compare_exchange_strong(unset, RandomNumber());
    id = next_id++;
  }
  if (number != 0 || !keys.exist) return;
  for (uint32_t candidate = 1; candidate < kNumbers; ++candidate) {
    std::atomic<bool>& is_taken = number_is_taken[candidate];
    if (is_taken || is_taken.exchange(true)) continue;
    number = candidate;
    if (pthread_setspecific(keys.number, &is_taken) != 0)
      GiveNumberBack(&is_taken);
    return;
  }
}

void ThisThread::StartAfresh() {
  for (std::atomic<bool>& is_taken : number_is_taken) is_taken = false;
  // Another thread may now take the number that this one had.
  if (keys.exist) pthread_setspecific(keys.number, nullptr);
  next_id = 0;
  *this = {.announcement = announcement};
}

NoCancellation::NoCancellation() {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_);
}

NoCancellation::~NoCancellation() {
  pthread_setcancelstate(previous_, &previous_);
}

void* ThreadBuffer(bool create) {
  if (!keys.exist) return nullptr;
  void* buffer = pthread_getspecific(keys.buffer);
  if (buffer != nullptr || !create) return buffer;
  buffer = std::malloc(kThreadBufferSize);
  if (pthread_setspecific(keys.buffer, buffer) == 0) return buffer;
  std::free(buffer);
  return nullptr;
}

void Yield() { sched_yield(); }

void Sleep(std::chrono::microseconds time) {
  const timespec span = {time.count() / 1'000'000,
                         time.count() % 1'000'000 * 1000};
  nanosleep(&span, nullptr);
}

}  // namespace slabcache::internal
