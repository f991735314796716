// Where uses of items wait to be applied to the LRU lists, in a queue for each
// thread.
//
// While calls do not overlap, only one queue is open. A thread that finds its
// own closed takes a lock and applies the open one first, so the order of all
// uses is exact. If two threads try that at once, every queue opens for a
// while, and a hit writes to no line that another thread uses. No use is then
// lost, but those in different queues may be applied in either order.
#ifndef SLABCACHE_LRU_USE_QUEUES_H_
#define SLABCACHE_LRU_USE_QUEUES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "platform/atomic.h"
#include "slab/slabs.h"
#include "sync/lock.h"
#include "sync/thread_rows.h"

namespace slabcache::internal {

class UseQueues {
 public:
  static constexpr uint32_t kQueueSize = 128;
  // For each row: its owner's, and one that the threads with no row share.
  static constexpr uint32_t kQueuesPerRow = 2;
  static constexpr uint32_t kAllQueues = UINT32_MAX;
  static constexpr uint32_t kNoQueue = UINT32_MAX - 1;

  struct alignas(uint64_t) Use {
    Chunk chunk;
    ClassId id;
  };
  // Takes one queue's uses, the oldest first.
  using Applier = absl::FunctionRef<void(std::span<const Use>)>;

  // A ring. Adding to it takes its lock only if it is shared, and applying it
  // always does.
  struct alignas(kCacheLine) Queue {
    LockWord lock;
    uint32_t added, applied;
    Use uses[kQueueSize];
  };

  struct State {
    uint32_t open_queue;  // Its number, kAllQueues or kNoQueue.
    alignas(kCacheLine) LockWord switch_lock;
    // How many more queues may fill before they all close again.
    int32_t fills_left;
  };

  struct Regions {
    State* state;
    Queue* queues;
  };

  UseQueues(const Regions& regions, const ThreadRows& rows)
      : state_(regions.state), queues_(regions.queues), rows_(rows) {}

  // Takes no lock. If it is false, the caller must call Add().
  bool TryAdd(Use use) {
    const int32_t row = rows_.own();
    const uint32_t number = kQueuesPerRow * row;
    return row >= 0 && IsOpen(number) && Push(queues_[number], use);
  }
  void Add(Locker& locker, Use use, Applier apply);
  void ApplyAll(Locker& locker, Applier apply);
  // Restores the exact order, until calls next overlap.
  void CloseAll() {
    if (Load(state_->open_queue) == kAllQueues)
      Store(state_->open_queue, kNoQueue);
  }

  // For checking: all that have yet to be applied.
  std::vector<Use> Waiting() const;
  // Forgets them.
  void Reset(const WritersStopped&);

 private:
  bool IsOpen(uint32_t number) const {
    const uint32_t open = Load(state_->open_queue);
    return open == number || open == kAllQueues;
  }
  static bool Push(Queue& queue, Use use) {
    const uint32_t turn = Load(queue.added);
    if (turn - LoadAcquire(queue.applied) >= kQueueSize) return false;
    Store(queue.uses[turn % kQueueSize], use);
    StoreRelease(queue.added, turn + 1);
    return true;
  }
  std::span<Queue> all() const {
    return {queues_, size_t{kQueuesPerRow} * rows_.count()};
  }
  void Open(Locker& locker, uint32_t number, Applier apply);

  State* state_;
  Queue* queues_;
  const ThreadRows& rows_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_USE_QUEUES_H_
