// Gives threads rows of their own in a cache's tables, which they can change
// with plain stores. An atomic addition would stop one read's cache misses from
// overlapping the next's.
//
// A thread claims a row for its participant. When the thread ends, the row
// passes with its number to a later thread. When the participant ends, anyone
// may claim the row.
#ifndef SLABCACHE_SYNC_THREAD_ROWS_H_
#define SLABCACHE_SYNC_THREAD_ROWS_H_

#include <array>
#include <cstdint>

#include "platform/atomic.h"
#include "platform/thread.h"
#include "sync/participant.h"

namespace slabcache::internal {

class ThreadRows {
 public:
  static constexpr int32_t kNone = -1;

  // `owners` has an entry for each row. `count` is a power of two.
  ThreadRows(ParticipantId* owners, uint32_t count, Participant& participant)
      : owners_(owners), count_(count), participant_(participant) {
    ForgetOwn();
  }

  uint32_t count() const { return count_; }
  // This thread's row, or kNone.
  int32_t own() const { return Load(row_of_thread_[this_thread.number]); }
  // For a thread that has none. It tries only now and then.
  void AskForRow();

  // For a forked child, whose parent keeps the rows.
  void ForgetOwn();
  // For the cache's only user.
  void FreeAll();

 private:
  void TryToClaim();

  ParticipantId* owners_;
  uint32_t count_;
  Participant& participant_;
  uint32_t next_to_ask_about_ = 0;
  // By the thread's number. Number 0 never has a row.
  std::array<int32_t, ThisThread::kNumbers> row_of_thread_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_SYNC_THREAD_ROWS_H_
