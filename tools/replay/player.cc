#include "tools/replay/player.h"

#include <algorithm>
#include <utility>

namespace slabcache::tools::replay {

Result<Player> Player::Open(const Options& options, bool fill) {
  auto clock = std::make_unique<TraceClock>();
  Result<Cache> cache = Cache::Open(options, clock.get());
  if (!cache) return cache.status();
  return Player(std::move(clock), *std::move(cache), fill);
}

Player::Player(std::unique_ptr<TraceClock> clock, Cache cache, bool fill)
    : clock_(std::move(clock)), cache_(std::move(cache)), fill_(fill) {
  const slabcache_settings settings = cache_.GetSettings().value();
  largest_value_ = settings.max_value_size;
  score_ = {settings.memory_limit, FromCEviction(settings.eviction)};
}

Status Player::Play(std::span<const Request> requests) {
  const auto start = std::chrono::steady_clock::now();
  for (const Request& request : requests) {
    // Traces merged from several servers step back a little.
    clock_->time = std::max(clock_->time, request.time);
    score_.requests += request.count;
    for (uint64_t i = 0; i < request.count; ++i) {
      Status status = Perform(request);
      if (status == SLABCACHE_TOO_LARGE || status == SLABCACHE_NO_MEMORY) {
        ++score_.refused;
      } else if (status.is_error() && status != SLABCACHE_NOT_A_NUMBER) {
        return status;
      }
    }
  }
  score_.elapsed += std::chrono::steady_clock::now() - start;
  return {};
}

Score Player::score() const {
  const slabcache_statistics statistics = cache_.GetStatistics().value();
  Score score = score_;
  score.evictions = statistics.evictions;
  score.items = statistics.curr_items;
  return score;
}

Status Player::Perform(const Request& request) {
  const auto& [key, size, operation, time, ttl, count] = request;
  switch (operation) {
    case Operation::kGet:
      return Read(key);
    case Operation::kGetOrSet:
      if (Status read = Read(key); read != SLABCACHE_NOT_FOUND || !fill_) {
        return read;
      }
      [[fallthrough]];
    case Operation::kSet:
      return cache_.Set(key, Value(size), {ttl});
    case Operation::kAdd:
      return cache_.Add(key, Value(size), {ttl});
    case Operation::kReplace:
      return cache_.Replace(key, Value(size), {ttl});
    case Operation::kAppend:
      return cache_.Append(key, Value(size));
    case Operation::kPrepend:
      return cache_.Prepend(key, Value(size));
    case Operation::kIncrement:
      return cache_.Increment(key).status();
    case Operation::kDecrement:
      return cache_.Decrement(key).status();
    case Operation::kTouch:
      return cache_.Touch(key, ttl);
    case Operation::kDelete:
      return cache_.Delete(key);
  }
  return {};
}

// Copies the value out, as an application would.
Status Player::Read(std::string_view key) {
  slabcache_item item;
  slabcache_status code;
  while ((code = slabcache_get(cache_.handle(), key.data(), key.size(),
                               read_buffer_.data(), read_buffer_.size(),
                               &item)) == SLABCACHE_BUFFER_TOO_SMALL) {
    read_buffer_.resize(item.size);
  }
  ++score_.reads;
  if (code == SLABCACHE_OK) ++score_.hits;
  return Status(code);
}

// Zeros, which incr and decr accept. One byte past the limit stands for any
// size that the cache refuses.
std::string_view Player::Value(uint64_t size) {
  size = std::min(size, largest_value_ + 1);
  if (filler_.size() < size) filler_.resize(size, '0');
  return {filler_.data(), size};
}

}  // namespace slabcache::tools::replay
