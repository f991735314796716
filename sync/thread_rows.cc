#include "sync/thread_rows.h"

namespace slabcache::internal {
namespace {

// A try may take a system call.
constexpr uint16_t kRequestsPerTry = 1024;

}  // namespace

void ThreadRows::AskForRow() {
  if (this_thread.counts_until_claim-- != 0) return;
  this_thread.counts_until_claim = kRequestsPerTry;
  TryToClaim();
}

void ThreadRows::ForgetOwn() {
  for (int32_t& row : row_of_thread_) Store(row, kNone);
}

void ThreadRows::FreeAll() {
  ForgetOwn();
  for (uint32_t row = 0; row < count_; ++row) Store(owners_[row], 0);
}

void ThreadRows::TryToClaim() {
  this_thread.Identify();
  if (this_thread.number == 0 || own() != kNone) return;
  auto claim = [&](uint32_t row, ParticipantId owner) {
    if (!CompareExchange(owners_[row], owner, participant_.id())) return false;
    Store(row_of_thread_[this_thread.number], static_cast<int32_t>(row));
    return true;
  };
  for (uint32_t row = 0; row < count_; ++row) {
    if (Load(owners_[row]) == 0 && claim(row, 0)) return;
  }
  const uint32_t row =
      (this_thread.id + FetchAdd(next_to_ask_about_, 1)) & (count_ - 1);
  const ParticipantId owner = Load(owners_[row]);
  if (participant_.LivenessOf(owner) == Liveness::kDead) claim(row, owner);
}

}  // namespace slabcache::internal
