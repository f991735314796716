#ifndef SLABCACHE_SYNC_LOCAL_MUTEX_H_
#define SLABCACHE_SYNC_LOCAL_MUTEX_H_

#include <atomic>
#include <cstdint>

#include "platform/fork.h"
#include "sync/lock.h"

namespace slabcache::internal {

// Keeps this process's threads apart in rare, long jobs. A forked child finds
// it free, since the holder does not exist there.
class LocalMutex {
 public:
  bool try_lock() { return holder_.exchange(ForkDepth()) != ForkDepth(); }
  void lock() {
    for (Backoff backoff; !try_lock();) backoff.Wait();
  }
  void unlock() { holder_ = 0; }

 private:
  std::atomic<uint32_t> holder_ = 0;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_SYNC_LOCAL_MUTEX_H_
