#include "tools/watch/follower.h"

#include <csignal>
#include <utility>

#include "CLI/CLI.hpp"
#include "tools/common/command_line.h"
#include "tools/common/counts.h"

namespace slabcache::tools::watch {
namespace {

// The longest that the end of a period, or an interrupt, goes unnoticed.
constexpr Duration kLongestWait(10);
constexpr int kEventsPerClockCheck = 256;

volatile std::sig_atomic_t is_interrupted = 0;

void OnInterrupt(int signal) {
  is_interrupted = 1;
  std::signal(signal, SIG_DFL);  // A second one ends a write that is stuck.
}

}  // namespace

void DeclareFollowing(CLI::App& command, FollowArguments& arguments,
                      const char* help_for_seconds) {
  manage::DeclareFile(command, arguments);
  manage::DeclarePeriod(command, "--seconds", arguments.length,
                        help_for_seconds);
  command.callback([&command, &arguments] {
    if (command.count("--seconds") > 0 && arguments.length == Duration())
      throw CLI::ValidationError("--seconds", "give more than 0");
    if (command.count("--hex") > 0)
      DecodeHexArgument("--prefix", arguments.prefix);
  });
  CLI::Option* prefix = command
                            .add_option("--prefix", arguments.prefix,
                                        "Only keys with this prefix")
                            ->type_name("TEXT");
  command.add_flag("--hex")
      ->description("--prefix is hexadecimal")
      ->needs(prefix);
}

absl::StatusOr<Follower> Follower::Start(const Cache& cache,
                                         const ListenOptions& options,
                                         Duration length) {
  std::signal(SIGINT, OnInterrupt);
  std::signal(SIGTERM, OnInterrupt);
  Result<EventListener> listener = cache.Listen(options);
  if (!listener) return ToStatus(listener.status());
  return Follower(cache, *std::move(listener), length);
}

Follower::Follower(const Cache& cache, EventListener listener, Duration length)
    : cache_(cache),
      listener_(std::move(listener)),
      length_(length),
      statistics_(*cache.GetStatistics()) {}

absl::StatusOr<Interval> Follower::Follow(
    Duration period, absl::FunctionRef<void(const CacheEvent&)> visit) {
  auto has_passed = [](SteadyClock::time_point since, Duration time) {
    return std::chrono::floor<Duration>(SteadyClock::now() - since) >= time;
  };
  while (!has_ended_ && !has_passed(period_start_, period)) {
    has_ended_ = is_interrupted != 0 ||
                 (length_ != Duration() && has_passed(start_, length_));
    // The end drains the waiting events, with a bound as more keep coming.
    const int most =
        has_ended_ ? 1000 * kEventsPerClockCheck : kEventsPerClockCheck;
    for (int taken = 0; taken < most; ++taken) {
      const Result<CacheEvent> event =
          listener_.Next(taken == 0 && !has_ended_ ? kLongestWait : Duration());
      if (event.status().is_error()) return ToStatus(event.status());
      if (!event) break;
      visit(*event);
    }
  }
  if (!has_moved_ && (cache_.changes() & SLABCACHE_MOVED) != 0) {
    has_moved_ = true;
    Warn("another cache has taken the path; its first events were not seen");
  }
  return EndInterval();
}

Interval Follower::EndInterval() {
  const SteadyClock::time_point now = SteadyClock::now();
  const slabcache_statistics before =
      std::exchange(statistics_, *cache_.GetStatistics());
  auto rise = [&](uint64_t slabcache_statistics::* counter) {
    return Increase(before.*counter, statistics_.*counter);
  };
  const uint64_t hits = rise(&slabcache_statistics::get_hits) +
                        rise(&slabcache_statistics::gat_hits);
  const uint64_t lost = listener_.lost();
  return {.length = now - std::exchange(period_start_, now),
          .lost = lost - std::exchange(lost_, lost),
          .weight = listener_.weight(),
          .gets = hits + rise(&slabcache_statistics::get_misses) +
                  rise(&slabcache_statistics::gat_misses),
          .hits = hits,
          .stores = rise(&slabcache_statistics::total_items),
          .evictions = rise(&slabcache_statistics::evictions)};
}

}  // namespace slabcache::tools::watch
