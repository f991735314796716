#ifndef SLABCACHE_TOOLS_BENCH_CREW_H_
#define SLABCACHE_TOOLS_BENCH_CREW_H_

#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"

namespace slabcache::tools {

// Threads that last from one run to the next, as a server's do. Fresh ones
// would strand what an allocator or a cache keeps per thread.
class Crew {
 public:
  explicit Crew(int size);
  ~Crew();

  // Calls job(0) to job(threads - 1) at once, and waits for them all.
  void Run(int threads, absl::FunctionRef<void(int)> job);

 private:
  void Serve(int index);

  absl::Mutex mutex_;  // Guards the next three.
  const absl::FunctionRef<void(int)>* job_ = nullptr;
  std::vector<bool> busy_;
  bool dismissed_ = false;
  std::vector<std::jthread> threads_;
};

// The nanoseconds that a cache line takes to pass between two of the threads.
// It sets the price of every shared write, and in a virtual machine it can
// change severalfold from one second to the next, as the host moves the cores.
double HandoverNanoseconds(Crew& crew);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_CREW_H_
