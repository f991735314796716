// Epoch-based reclamation: frees an object once no thread can still be using
// it, at the cost of two plain stores in each call.
//
// A thread announces the current epoch when it enters the library, and
// withdraws that when it leaves. An object that has been made unreachable is
// retired, which starts a new epoch. It is freed when no thread announces an
// earlier one.
#ifndef SLABCACHE_PLATFORM_EPOCH_H_
#define SLABCACHE_PLATFORM_EPOCH_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "platform/atomic.h"
#include "platform/fence.h"
#include "platform/fork.h"
#include "platform/thread.h"

namespace slabcache::internal {

inline constinit uint64_t current_epoch = 1;

// Whether this thread is running the library's code, where a signal handler
// must not enter again.
inline bool IsInCall() {
  return this_thread.announcement != &no_announcement &&
         this_thread.announcement->call != 0;
}

// Marks a scope as the library's code.
class LibraryCall {
 public:
  // Null if IsInCall(), or if a thread's first call finds no memory.
  static Announcement* AnnouncementForNewCall() {
    Announcement* const announcement = this_thread.announcement;
    if (announcement->call == 0) [[likely]] {
      return announcement;
    }
    return RegisterThread() ? this_thread.announcement : nullptr;
  }

  explicit LibraryCall(Announcement& announcement)
      : announcement_(announcement) {
    Announce(LoadAcquire(current_epoch), announcement_);
  }
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  ~LibraryCall() { Announce(0, announcement_); }

 private:
  friend class CallerCode;
  friend class EpochPause;

  [[gnu::cold]] static bool RegisterThread();
  static void Announce(uint64_t epoch, Announcement& announcement) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    StoreRelease(announcement.call, epoch);
    LightFence();
  }

  Announcement& announcement_;
};

// Within a LibraryCall: a stretch that holds no lock, and in which the caller's
// code may call the library again. What the outer call is using stays valid.
class CallerCode {
 public:
  CallerCode() {
    if (outer_call_ == 0) StoreRelease(announcement_.outer_call, call_);
    LibraryCall::Announce(0, announcement_);
  }
  CallerCode(const CallerCode&) = delete;
  CallerCode& operator=(const CallerCode&) = delete;
  ~CallerCode() {
    LibraryCall::Announce(call_, announcement_);
    StoreRelease(announcement_.outer_call, outer_call_);
  }

 private:
  Announcement& announcement_ = *this_thread.announcement;
  const uint64_t call_ = announcement_.call;
  const uint64_t outer_call_ = announcement_.outer_call;
};

// The same for a stretch that may be long. It holds up no freeing, so the outer
// call must be using nothing that could be retired.
class EpochPause {
 public:
  EpochPause() { LibraryCall::Announce(0, announcement_); }
  EpochPause(const EpochPause&) = delete;
  EpochPause& operator=(const EpochPause&) = delete;
  ~EpochPause() {
    LibraryCall::Announce(LoadAcquire(current_epoch), announcement_);
  }

 private:
  Announcement& announcement_ = *this_thread.announcement;
};

class Retirable {
 public:
  virtual ~Retirable() = default;

  // Requires that no call which begins from now on can reach the object.
  static void Retire(std::unique_ptr<Retirable> object);
  // Frees what no other call can be using. The present call must be using none
  // of the retired objects.
  static void FreeRetired();

 private:
  Retirable* next_ = nullptr;
  uint64_t last_epoch_ = 0;
};

// For a forked child, where no other thread exists.
void ForgetOtherThreads(const ProcessLocked&);

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_EPOCH_H_
