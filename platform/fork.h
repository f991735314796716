// Tells objects of a fork(), and lets them keep one from starting.
#ifndef SLABCACHE_PLATFORM_FORK_H_
#define SLABCACHE_PLATFORM_FORK_H_

#include <csignal>
#include <cstdint>

#include "platform/thread.h"

namespace slabcache::internal {

// From 1, and higher in a child than in its parent.
uint32_t ForkDepth();

// A function that takes one of these may be called only under the ProcessLock.
class ProcessLocked {
 protected:
  friend class ForkHandlers;

  ProcessLocked() = default;
};

// The process's one mutex for state that a fork must find whole. Signals and
// cancellation wait while it is held, so even a signal handler may take it.
class ProcessLock : public ProcessLocked {
 public:
  ProcessLock();
  ProcessLock(const ProcessLocked&) = delete;
  ProcessLock& operator=(const ProcessLocked&) = delete;
  ~ProcessLock();

 private:
  NoCancellation no_cancellation_;
  sigset_t signal_mask_;
};

// The three calls must not use the heap, since the fork may come from a signal
// handler.
class ForkListener {
 public:
  ForkListener(const ForkListener&) = delete;
  ForkListener& operator=(const ForkListener&) = delete;

  virtual void BeforeFork(const ProcessLocked&) = 0;
  virtual void AfterForkInParent(const ProcessLocked&) = 0;
  virtual void AfterForkInChild(const ProcessLocked&) = 0;

 protected:
  ForkListener() = default;
  ~ForkListener() = default;

  void StartListening(const ProcessLocked&);
  void StopListening(const ProcessLocked&);

 private:
  friend class ForkHandlers;

  ForkListener* next_ = nullptr;
};

// Lets a parent wait until its child has got some way. Make it before the fork.
class ForkLatch {
 public:
  ForkLatch();
  ForkLatch(const ForkLatch&) = delete;
  ForkLatch& operator=(const ForkLatch&) = delete;
  ~ForkLatch();

  void Send();
  // It gives up after a second, since the fork may have failed.
  void Await() const;

 private:
  bool* is_sent_;  // In memory that both share, or null.
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_FORK_H_
