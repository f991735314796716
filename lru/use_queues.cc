#include "lru/use_queues.h"

#include <algorithm>

#include "platform/thread.h"

namespace slabcache::internal {
namespace {

using Queue = UseQueues::Queue;
using Use = UseQueues::Use;

// Once the queues close, busy threads switch a few times before they collide
// again. Beside this many full queues, that costs little.
constexpr int32_t kFillsWhileAllAreOpen = 1024;

// Copies the waiting uses, up to the turn `end`. It trusts neither count.
std::span<const Use> CopyWaiting(const Queue& queue, uint32_t end, Use* copy) {
  const uint32_t count =
      std::min(end - Load(queue.applied), UseQueues::kQueueSize);
  for (uint32_t i = 0; i < count; ++i) {
    copy[i] = Load(queue.uses[(end - count + i) % UseQueues::kQueueSize]);
  }
  return {copy, count};
}

void ApplyLocked(const Lock&, Queue& queue, UseQueues::Applier apply) {
  const uint32_t end = LoadAcquire(queue.added);
  Use copy[UseQueues::kQueueSize];
  apply(CopyWaiting(queue, end, copy));
  StoreRelease(queue.applied, end);
}

void Apply(Locker& locker, Queue& queue, UseQueues::Applier apply) {
  if (Load(queue.added) == LoadAcquire(queue.applied)) return;
  ApplyLocked(Lock(locker, queue.lock), queue, apply);
}

}  // namespace

void UseQueues::Add(Locker& locker, Use use, Applier apply) {
  const int32_t row = rows_.own();
  // Threads that are writing at once have different writer slots.
  const uint32_t number =
      row >= 0
          ? kQueuesPerRow * row
          : kQueuesPerRow * (this_thread.writer_slot & (rows_.count() - 1)) + 1;
  if (!IsOpen(number)) Open(locker, number, apply);
  Queue& queue = queues_[number];
  const Lock lock(locker, queue.lock);
  if (Push(queue, use)) return;
  ApplyLocked(lock, queue, apply);
  locker.Require(Push(queue, use));
  if (Load(state_->open_queue) == kAllQueues &&
      FetchAdd(state_->fills_left, -1) <= 0) {
    CloseAll();
  }
}

void UseQueues::Open(Locker& locker, uint32_t number, Applier apply) {
  const Lock lock(locker, state_->switch_lock, std::try_to_lock);
  if (!lock.held()) {
    Store(state_->fills_left, kFillsWhileAllAreOpen);
    Store(state_->open_queue, kAllQueues);
    return;
  }
  const uint32_t open = Load(state_->open_queue);
  if (open == kAllQueues) return;
  open < all().size() ? Apply(locker, queues_[open], apply)
                      : ApplyAll(locker, apply);
  CompareExchange(state_->open_queue, open, number);
}

void UseQueues::ApplyAll(Locker& locker, Applier apply) {
  for (Queue& queue : all()) Apply(locker, queue, apply);
}

std::vector<Use> UseQueues::Waiting() const {
  std::vector<Use> uses;
  for (const Queue& queue : all()) {
    Use copy[kQueueSize];
    const auto waiting = CopyWaiting(queue, LoadAcquire(queue.added), copy);
    uses.insert(uses.end(), waiting.begin(), waiting.end());
  }
  return uses;
}

void UseQueues::Reset(const WritersStopped&) {
  state_->switch_lock = 0;
  Store(state_->open_queue, kNoQueue);
  for (Queue& queue : all()) {
    queue.lock = 0;
    Store(queue.applied, Load(queue.added));
  }
}

}  // namespace slabcache::internal
