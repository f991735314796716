#include "tools/bench/driver.h"

#include <algorithm>
#include <array>
#include <barrier>
#include <span>

#include "tools/bench/require.h"

namespace slabcache::tools {
namespace {

constexpr size_t kCacheLine = 64;

// This thread's buffer. Every contestant copies to the same aligned place.
std::span<char> Scratch(size_t size) {
  struct alignas(kCacheLine) Line {
    char bytes[kCacheLine];
  };
  thread_local std::vector<Line> lines;
  lines.resize(std::max(lines.size(), size / kCacheLine + 1));
  return {reinterpret_cast<char*>(lines.data()), size};
}

// Checks the outcome of a get, and loads the value if it missed.
inline void Settle(Contestant& cache, const Values& values,
                   const Request& request, slabcache_status status,
                   const char* value, const slabcache_item& item,
                   uint64_t& misses) {
  if (status == SLABCACHE_OK) [[likely]] {
    Require(values.Matches(request.window, value, item.size),
            "a cache returned the wrong value");
    return;
  }
  if (status != SLABCACHE_NOT_FOUND) RequireOk(status);
  ++misses;
  RequireOk(
      cache.SetAfterMiss(request.key(), values.At(request.window), kTtlMs));
}

}  // namespace

void Tally::Merge(const Tally& other) {
  requests += other.requests;
  reads += other.reads;
  misses += other.misses;
  seconds = std::max(seconds, other.seconds);
}

Driver::Driver(const Requests& requests, const Values& values)
    : cursor_(requests), values_(values) {}

Tally Driver::Run(Contestant& cache, uint64_t requests) {
  const Values& values = values_;
  const std::span<char> buffer = Scratch(values.size());
  Requests::Cursor cursor = cursor_;  // Drivers may share a cache line.
  uint64_t writes = 0, misses = 0;
  for (uint64_t i = 0; i < requests; ++i) {
    const Request& request = cursor.Next();
    if (request.is_write) {
      ++writes;
      RequireOk(cache.Set(request.key(), values.At(request.window), kTtlMs));
    } else {
      slabcache_item item;
      const slabcache_status status = cache.Get(request.key(), buffer, item);
      Settle(cache, values, request, status, buffer.data(), item, misses);
    }
  }
  cursor_ = cursor;
  return {requests, requests - writes, misses};
}

Tally Driver::RunBatched(Slabcache& cache, uint64_t requests) {
  const size_t capacity = (values_.size() / kCacheLine + 1) * kCacheLine;
  char* const buffers = Scratch(kBatchSize * capacity).data();
  std::array<const Request*, kBatchSize> batch;
  std::array<slabcache_lookup, kBatchSize> lookups;
  for (size_t i = 0; i < kBatchSize; ++i) {
    lookups[i] = {.buffer = buffers + i * capacity, .capacity = capacity};
  }
  Requests::Cursor cursor = cursor_;
  uint64_t done = 0, misses = 0;
  for (; done < requests; done += kBatchSize) {
    for (size_t i = 0; i < kBatchSize; ++i) {
      batch[i] = &cursor.Next();
      lookups[i].key = batch[i]->key().data();
      lookups[i].key_size = batch[i]->key_size;
    }
    RequireOk(
        slabcache_get_many(cache.cache().handle(), lookups.data(), kBatchSize));
    for (size_t i = 0; i < kBatchSize; ++i) {
      Settle(cache, values_, *batch[i], lookups[i].status,
             buffers + i * capacity, lookups[i].item, misses);
    }
  }
  cursor_ = cursor;
  return {done, done, misses};
}

Tally RunUntil(const Stopwatch& stopwatch, double seconds,
               absl::FunctionRef<Tally()> step) {
  Tally tally;
  do {
    tally.Merge(step());
    tally.seconds = stopwatch.seconds();
  } while (tally.seconds < seconds);
  return tally;
}

Tally RunTogether(Crew& crew, int threads, double seconds,
                  absl::FunctionRef<Tally(int)> step) {
  std::vector<Tally> tallies(threads);
  Stopwatch stopwatch;
  std::barrier start(threads, [&]() noexcept { stopwatch = Stopwatch(); });
  crew.Run(threads, [&](int thread) {
    start.arrive_and_wait();
    tallies[thread] =
        RunUntil(stopwatch, seconds, [&] { return step(thread); });
  });
  Tally total;
  for (const Tally& tally : tallies) total.Merge(tally);
  return total;
}

Traffic::Traffic(const Workload& workload, int threads)
    : workload_(workload),
      values_(workload.value_size),
      filling_(workload.evicting_limit == 0 ? Requests::EveryKey(workload)
                                            : Requests::Sample(workload, 0)) {
  for (int i = 1; i <= threads; ++i) {
    streams_.push_back(Requests::Sample(workload, i));
  }
}

void Traffic::Fill(Contestant& cache) const {
  Driver driver(filling_, values_);
  if (workload_.evicting_limit == 0) {
    driver.Run(cache, filling_.size());
    return;
  }
  // Until the misses have written the limit over twice.
  const uint64_t item_size = workload_.mean_key_size() + workload_.value_size;
  Tally tally;
  while (tally.misses * item_size < 2 * workload_.evicting_limit &&
         tally.requests < filling_.size()) {
    tally.Merge(driver.Run(cache, step_size()));
  }
}

std::vector<Driver> Traffic::MakeDrivers() const {
  std::vector<Driver> drivers;
  for (const Requests& stream : streams_) drivers.emplace_back(stream, values_);
  return drivers;
}

uint64_t Traffic::step_size() const {
  return std::clamp<uint64_t>(kMiB / (values_.size() + 1), 4, 2048);
}

}  // namespace slabcache::tools
