#include "platform/fork.h"

#include <pthread.h>
#include <sys/mman.h>

#include <utility>

#include "platform/atomic.h"
#include "platform/clock.h"
#include "platform/epoch.h"

namespace slabcache::internal {
namespace {

pthread_mutex_t process_mutex = PTHREAD_MUTEX_INITIALIZER;

constinit uint32_t fork_depth = 1;

// Both are guarded by the mutex.
constinit ForkListener* first_listener = nullptr;
constinit sigset_t signal_mask_before_fork = {};

// Returns the signals that were blocked before.
sigset_t LockProcess() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  pthread_mutex_lock(&process_mutex);
  return before;
}

void UnlockProcess(sigset_t signal_mask) {
  pthread_mutex_unlock(&process_mutex);
  pthread_sigmask(SIG_SETMASK, &signal_mask, nullptr);
}

}  // namespace

class ForkHandlers {
 public:
  static void Install() { pthread_atfork(Before, InParent, InChild); }

 private:
  static void Before() {
    signal_mask_before_fork = LockProcess();
    Tell(&ForkListener::BeforeFork);
    parents_boot_time_ = BootTimeOnWallClock();
    // Handlers that are older still run now, and their calls must not wait for
    // the locks that this thread holds.
    announcement_ = std::exchange(this_thread.announcement, &refuses_calls_);
  }

  static void InParent() {
    this_thread.announcement = announcement_;
    Tell(&ForkListener::AfterForkInParent);
    UnlockProcess(signal_mask_before_fork);
  }

  static void InChild() {
    this_thread.announcement = announcement_;
    ++fork_depth;
    this_thread.StartAfresh();
    ForgetOtherThreads(ProcessLocked());
    Tell(&ForkListener::AfterForkInChild);
    if (first_listener != nullptr) {
      const NoCancellation no_cancellation;
      FollowBootClockInChild(parents_boot_time_);
    }
    UnlockProcess(signal_mask_before_fork);
  }

  static void Tell(void (ForkListener::*event)(const ProcessLocked&)) {
    const NoCancellation no_cancellation;
    for (ForkListener* listener = first_listener; listener != nullptr;
         listener = listener->next_) {
      (listener->*event)(ProcessLocked());
    }
  }

  static constinit inline Announcement refuses_calls_ = {.call = 1};
  static constinit inline Announcement* announcement_ = nullptr;
  static constinit inline int64_t parents_boot_time_ = 0;
};

// As early as possible, so that the program's own handlers run outside these.
[[gnu::constructor(101)]] static void InstallForkHandlers() {
  ForkHandlers::Install();
}

uint32_t ForkDepth() { return fork_depth; }

ProcessLock::ProcessLock() { signal_mask_ = LockProcess(); }

ProcessLock::~ProcessLock() { UnlockProcess(signal_mask_); }

void ForkListener::StartListening(const ProcessLocked&) {
  next_ = std::exchange(first_listener, this);
}

void ForkListener::StopListening(const ProcessLocked&) {
  ForkListener** link = &first_listener;
  while (*link != nullptr && *link != this) link = &(*link)->next_;
  if (*link == this) *link = next_;
}

ForkLatch::ForkLatch() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  is_sent_ = page != MAP_FAILED ? static_cast<bool*>(page) : nullptr;
}

ForkLatch::~ForkLatch() {
  if (is_sent_ != nullptr) munmap(is_sent_, 1);
}

void ForkLatch::Send() {
  if (is_sent_ != nullptr) StoreRelease(*is_sent_, true);
}

void ForkLatch::Await() const {
  constexpr std::chrono::microseconds kPause(100);
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (is_sent_ != nullptr && !LoadAcquire(*is_sent_) &&
         std::chrono::steady_clock::now() < limit) {
    Sleep(kPause);
  }
}

}  // namespace slabcache::internal
