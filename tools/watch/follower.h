// Takes a cache's events, one period at a time, until the time is up or the
// user interrupts.
#ifndef SLABCACHE_TOOLS_WATCH_FOLLOWER_H_
#define SLABCACHE_TOOLS_WATCH_FOLLOWER_H_

#include <chrono>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "slabcache/cache.h"
#include "tools/manage/arguments.h"

namespace slabcache::tools::watch {

struct FollowArguments : manage::FileArguments {
  Period length;  // Or 0, for no end.
  std::string prefix;
};

void DeclareFollowing(CLI::App& command, FollowArguments& arguments,
                      const char* help_for_seconds);

// What happened in one period, beside its events.
struct Interval {
  std::chrono::duration<double> length;
  uint64_t lost;
  uint32_t weight;  // Of the sample, at the end.
  // From the cache's statistics. They are exact, but ignore any prefix.
  uint64_t gets, hits, stores, evictions;
};

class Follower {
 public:
  // From now on, SIGINT and SIGTERM end the following and not the process.
  static absl::StatusOr<Follower> Start(const Cache& cache,
                                        const ListenOptions& options,
                                        Duration length);

  bool has_ended() const { return has_ended_; }
  absl::StatusOr<Interval> Follow(
      Duration period, absl::FunctionRef<void(const CacheEvent&)> visit);

 private:
  using SteadyClock = std::chrono::steady_clock;

  Follower(const Cache& cache, EventListener listener, Duration length);

  Interval EndInterval();

  const Cache& cache_;
  EventListener listener_;
  const Duration length_;
  const SteadyClock::time_point start_ = SteadyClock::now();
  bool has_ended_ = false;
  bool has_moved_ = false;
  // As they were when the present period began.
  SteadyClock::time_point period_start_ = start_;
  slabcache_statistics statistics_;
  uint64_t lost_ = 0;
};

}  // namespace slabcache::tools::watch

#endif  // SLABCACHE_TOOLS_WATCH_FOLLOWER_H_
