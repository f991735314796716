#include "tools/bench/crew.h"

#include <algorithm>
#include <atomic>
#include <barrier>

#include "tools/bench/timing.h"

namespace slabcache::tools {

Crew::Crew(int size) : busy_(size) {
  for (int i = 0; i < size; ++i) threads_.emplace_back([this, i] { Serve(i); });
}

Crew::~Crew() {
  const absl::MutexLock lock(mutex_);
  dismissed_ = true;
}

void Crew::Run(int threads, absl::FunctionRef<void(int)> job) {
  const absl::MutexLock lock(mutex_);
  job_ = &job;
  std::fill_n(busy_.begin(), threads, true);
  const auto done = [&] { return std::ranges::count(busy_, true) == 0; };
  mutex_.Await(absl::Condition(&done));
}

void Crew::Serve(int index) {
  const auto called = [&] { return dismissed_ || busy_[index]; };
  const absl::MutexLock lock(mutex_);
  while (mutex_.Await(absl::Condition(&called)), !dismissed_) {
    const absl::FunctionRef<void(int)> job = *job_;
    mutex_.unlock();
    job(index);
    mutex_.lock();
    busy_[index] = false;
  }
}

double HandoverNanoseconds(Crew& crew) {
  constexpr double kSeconds = 0.002;
  constexpr int kSpinsPerClockReading = 1024;
  struct alignas(64) {
    std::atomic<uint64_t> count = 0;
  } turns;
  std::barrier start(2);
  crew.Run(2, [&](uint64_t thread) {
    start.arrive_and_wait();
    for (const Stopwatch stopwatch; stopwatch.seconds() < kSeconds;) {
      for (int spin = 0; spin < kSpinsPerClockReading; ++spin) {
        const uint64_t turn = turns.count.load(std::memory_order_relaxed);
        if (turn % 2 != thread) continue;
        turns.count.store(turn + 1, std::memory_order_relaxed);
      }
    }
  });
  return 1e9 * kSeconds / turns.count;
}

}  // namespace slabcache::tools
