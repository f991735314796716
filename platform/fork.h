// Tells objects of a fork(), and lets them keep one from starting.
#ifndef SLABCACHE_PLATFORM_FORK_H_
#define SLABCACHE_PLATFORM_FORK_H_

#include <csignal>

#include "platform/thread.h"

namespace slabcache::internal {

// The process's one mutex for state that a fork must find whole. Signals and
// cancellation wait while it is held, so even a signal handler may take it.
class ProcessLock {
 public:
  ProcessLock();
  ProcessLock(const ProcessLock&) = delete;
  ProcessLock& operator=(const ProcessLock&) = delete;
  ~ProcessLock();

 private:
  NoCancellation no_cancellation_;
  sigset_t signal_mask_;
};

// The three calls are made under the ProcessLock. They must not use the heap,
// since the fork may come from a signal handler.
class ForkListener {
 public:
  ForkListener(const ForkListener&) = delete;
  ForkListener& operator=(const ForkListener&) = delete;

  virtual void BeforeFork() = 0;
  virtual void AfterForkInParent() = 0;
  virtual void AfterForkInChild() = 0;

 protected:
  ForkListener() = default;
  ~ForkListener() = default;

  void StartListening(const ProcessLock&);
  void StopListening(const ProcessLock&);

 private:
  friend class ForkHandlers;

  ForkListener* next_ = nullptr;
};

// Lets a parent wait until its child has got some way. Make it before the fork.
class ForkSignal {
 public:
  ForkSignal();
  ForkSignal(const ForkSignal&) = delete;
  ForkSignal& operator=(const ForkSignal&) = delete;
  ~ForkSignal();

  void Send();
  // It gives up after a second, since the fork may have failed.
  void Await() const;

 private:
  bool* is_sent_;  // In memory that both share, or null.
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_FORK_H_
