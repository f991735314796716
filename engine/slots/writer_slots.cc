#include "engine/slots/writer_slots.h"

#include <cerrno>
#include <ctime>
#include <system_error>

#include "sync/lock.h"

namespace slabcache::internal {
namespace {

// An unlock wakes one sleeper and relies on it to wake the next. That one may
// be stopped or killed first, so nobody sleeps without a limit.
int LockOrTimeOut(pthread_mutex_t& mutex) {
  constexpr long kSecond = 1'000'000'000;
  timespec limit;
  clock_gettime(CLOCK_MONOTONIC, &limit);
  const long nanoseconds = limit.tv_nsec + kSecond / 20;
  limit = {limit.tv_sec + nanoseconds / kSecond, nanoseconds % kSecond};
  return pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &limit);
}

}  // namespace

void WriterSlots::LockAll() const {
  uint32_t locked = 0;
  try {
    for (; locked < count(); ++locked) Lock(locked);
  } catch (const std::system_error&) {
    while (locked > 0) Unlock(--locked);
    throw;
  }
}

void WriterSlots::UnlockAll() const {
  for (uint32_t number = count(); number-- > 0;) Unlock(number);
}

void WriterSlots::ResetGates() const {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  for (uint32_t number = 0; number < count(); ++number) {
    slots_[number].robust_gate = {};
    pthread_mutex_init(&slots_[number].robust_gate, &attributes);
  }
  pthread_mutexattr_destroy(&attributes);
}

bool WriterSlots::InheritFromDead(WriterSlot& shard, int result) const {
  if (result != EOWNERDEAD) return false;
  // In this order, so that dying here too leaves the next holder the same news.
  index_.SetBroken(true);
  pthread_mutex_consistent(&shard.robust_gate);
  return true;
}

void WriterSlots::Lock(uint32_t number) const {
  Backoff backoff;
  while (!TryLock(number)) {
    if (!robust_ || backoff.spinning()) {
      backoff.Wait();
      continue;
    }
    WriterSlot& shard = slots_[number];
    const int result = LockOrTimeOut(shard.robust_gate);
    if (Inherit(shard, result)) return;
    if (result == ETIMEDOUT) continue;
    throw std::system_error(result, std::generic_category(),
                            "a lock in the cache file is damaged");
  }
}

// The holder may have lost its CPU, so another writer slot is quicker than
// waiting.
uint32_t WriterSlots::LockAnother() const {
  for (uint32_t tries = 0; tries < count(); ++tries) {
    const uint32_t number = ++this_thread.shard & mask_;
    if (TryLock(number)) return number;
  }
  const uint32_t number = preferred();
  Lock(number);
  return number;
}

}  // namespace slabcache::internal
