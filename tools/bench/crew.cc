#include "tools/bench/crew.h"

#include <algorithm>

namespace slabcache::tools {

Crew::Crew(int size) : busy_(size) {
  for (int i = 0; i < size; ++i) threads_.emplace_back([this, i] { Serve(i); });
}

Crew::~Crew() {
  const absl::MutexLock lock(&mutex_);
  dismissed_ = true;
}

void Crew::Run(int threads, absl::FunctionRef<void(int)> job) {
  const absl::MutexLock lock(&mutex_);
  job_ = &job;
  std::fill_n(busy_.begin(), threads, true);
  const auto done = [&] { return std::ranges::count(busy_, true) == 0; };
  mutex_.Await(absl::Condition(&done));
}

void Crew::Serve(int index) {
  const auto called = [&] { return dismissed_ || busy_[index]; };
  const absl::MutexLock lock(&mutex_);
  while (mutex_.Await(absl::Condition(&called)), !dismissed_) {
    const absl::FunctionRef<void(int)> job = *job_;
    mutex_.Unlock();
    job(index);
    mutex_.Lock();
    busy_[index] = false;
  }
}

}  // namespace slabcache::tools
