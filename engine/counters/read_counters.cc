#include "engine/counters/read_counters.h"

namespace slabcache::internal {
namespace {

// A try may take a system call.
constexpr uint16_t kCountsPerClaim = 1024;

}  // namespace

void ReadCounters::ForgetOwnRows() {
  for (uint64_t*& row : row_of_thread_) Store(row, nullptr);
}

void ReadCounters::FreeAllRows() {
  ForgetOwnRows();
  for (uint32_t row = 0; row < rows_; ++row) Store(state_.owners[row], 0);
}

void ReadCounters::CountWithoutRow(size_t column) {
  if (this_thread.counts_until_claim-- == 0) {
    this_thread.counts_until_claim = kCountsPerClaim;
    TryToClaimRow();
  }
  const size_t row = this_thread.token & (rows_ - 1);
  FetchAdd(state_.shared_rows[row * row_size_ + column], 1);
}

void ReadCounters::TryToClaimRow() {
  this_thread.Identify();
  uint64_t*& own_row = row_of_thread_[this_thread.number];
  if (this_thread.number == 0 || Load(own_row) != nullptr) return;
  auto claim = [&](uint32_t row, ParticipantId owner) {
    if (!CompareExchange(state_.owners[row], owner, participant_.id())) {
      return false;
    }
    Store(own_row, state_.owned_rows + row * row_size_);
    return true;
  };
  for (uint32_t row = 0; row < rows_; ++row) {
    if (Load(state_.owners[row]) == 0 && claim(row, 0)) return;
  }
  const uint32_t row =
      (this_thread.token + FetchAdd(next_to_ask_about_, 1)) & (rows_ - 1);
  const ParticipantId owner = Load(state_.owners[row]);
  if (participant_.LivenessOf(owner) == Liveness::kDead) claim(row, owner);
}

uint64_t ReadCounters::Sum(size_t column) const {
  uint64_t sum = 0;
  for (size_t cell = column; cell < rows_ * row_size_; cell += row_size_) {
    sum += Load(state_.owned_rows[cell]) + Load(state_.shared_rows[cell]);
  }
  return sum;
}

}  // namespace slabcache::internal
