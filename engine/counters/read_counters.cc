#include "engine/counters/read_counters.h"

namespace slabcache::internal {

uint64_t ReadCounters::Sum(const ThreadRows& rows, uint32_t column) const {
  uint64_t sum = 0;
  for (size_t row = 0; row < rows.count(); ++row) {
    const size_t cell = row * row_size_ + column;
    sum += Load(state_.owned_rows[cell]) + Load(state_.shared_rows[cell]);
  }
  return sum;
}

void ReadCounters::CountWithoutRow(ThreadRows& rows, uint32_t column) {
  rows.AskForRow();
  const size_t row = this_thread.id & (rows.count() - 1);
  FetchAdd(state_.shared_rows[row * row_size_ + column], 1);
}

}  // namespace slabcache::internal
