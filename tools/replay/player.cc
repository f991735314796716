#include "tools/replay/player.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <utility>

namespace slabcache::tools::replay {

namespace {

// On an item that was stored by a request with `fill_is_guess`.
constexpr uint32_t kGuessFlag = 1;

constexpr uint64_t kRowsPerCheckpoint = 512;

}  // namespace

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
    if (warm_up_ && rows_++ % kRowsPerCheckpoint == 0) {
      is_full_ = is_full_ || cache_.GetStatistics()->evictions > 0;
      warm_up_->Add(counts());
    }
    for (uint64_t i = 0; i < request.count; ++i) {
      if (Status status = PlayOne(request); !status) return status;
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
  const Checkpoint end = counts();
  score.requests += end.reads - score.reads;
  score.reads = end.reads;
  score.hits = end.hits;
  // A cache whose earlier items were hardly read was as good as empty.
  if (!warm_up_ || earlier_reads_ <= score.reads / 1000) return score;
  const Checkpoint middle = warm_up_->End(end.reads);
  const double ratio =
      static_cast<double>(end.hits - middle.hits) /
      static_cast<double>(std::max<int64_t>(end.reads - middle.reads, 1));
  score.hits = std::llround(std::clamp(ratio, 0.0, 1.0) *
                            static_cast<double>(end.reads));
  score.was_warmed_up = true;
  score.was_full_after_warm_up = middle.is_full;
  return score;
}

Checkpoint Player::counts() const {
  const auto hits = static_cast<int64_t>(score_.hits);
  const int64_t correction = std::max(hits_correction_, -hits);
  return {static_cast<int64_t>(score_.reads) + correction, hits + correction,
          is_full_};
}

// A key from a sample is played with as many twins as it stands for, so that
// the cache fills as the real one would. Only the key itself is scored, since a
// twin is new to the cache whenever the sample narrows.
Status Player::PlayOne(const Request& request) {
  const uint64_t keys = request.has_key() ? request.weight : 1;
  if (request.has_key()) score_.requests += request.weight;
  for (uint64_t number = 0; number < keys; ++number) {
    const uint64_t weight = number == 0 ? request.weight : 0;
    Status status = Perform(
        request, number == 0 ? request.key : TwinOf(request.key, number),
        weight);
    if (status == SLABCACHE_TOO_LARGE || status == SLABCACHE_NO_MEMORY) {
      score_.refused += weight;
    } else if (status.is_error() && status != SLABCACHE_NOT_A_NUMBER) {
      return status;
    }
  }
  return {};
}

Status Player::Perform(const Request& request, std::string_view key,
                       uint64_t weight) {
  const uint64_t size = request.value_size;
  const Duration ttl = request.ttl;
  switch (request.operation) {
    case Operation::kGet:
      return Read(key, weight);
    case Operation::kGetEarlierItem:
      earlier_reads_ += weight;
      if (warm_up_ && !is_full_) cache_.Set(key, Value(size), {ttl});
      [[fallthrough]];
    case Operation::kGetOrSet:
      if (Status read = Read(key, weight);
          read != SLABCACHE_NOT_FOUND || !fill_) {
        return read;
      }
      has_guessed_ |= request.fill_is_guess;
      return cache_.Set(key, Value(size),
                        {ttl, request.fill_is_guess ? kGuessFlag : 0});
    case Operation::kSet:
      return cache_.Set(key, Value(size), {ttl});
    case Operation::kAdd:
      return Add(key, Value(size), ttl);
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
    case Operation::kFill:
      // No item has this token, so it finds the key without counting as a use.
      if (cache_.Delete(key, /*cas=*/0) != SLABCACHE_NOT_FOUND) return {};
      return cache_.Set(key, Value(size), {ttl});
    case Operation::kFlush:
      return cache_.FlushAll();
    case Operation::kEarlierItems:
      if (score_.reads == 0) warm_up_.emplace();
      return {};
    case Operation::kMoreHits:
      hits_correction_ += static_cast<int64_t>(weight);
      return {};
    case Operation::kFewerHits:
      hits_correction_ -= static_cast<int64_t>(weight);
      return {};
  }
  return {};
}

Status Player::Add(std::string_view key, std::string_view value, Duration ttl) {
  Status status = cache_.Add(key, value, {ttl});
  if (status != SLABCACHE_NOT_STORED || !has_guessed_) return status;
  const Result<Range> present = cache_.GetRange(key, 0, 0);
  if (!present || present->item.flags != kGuessFlag) return status;
  return cache_.Set(key, value, {ttl});
}

// Copies the value out, as an application would.
Status Player::Read(std::string_view key, uint64_t weight) {
  slabcache_item item;
  slabcache_status code;
  while ((code = slabcache_get(cache_.handle(), key.data(), key.size(),
                               read_buffer_.data(), read_buffer_.size(),
                               &item)) == SLABCACHE_BUFFER_TOO_SMALL) {
    read_buffer_.resize(item.size);
  }
  score_.reads += weight;
  if (code == SLABCACHE_OK) score_.hits += weight;
  return Status(code);
}

// Another key of about the same size.
std::string_view Player::TwinOf(std::string_view key, uint64_t number) {
  const uint64_t hash = std::hash<std::string_view>()(key) + number;
  twin_.assign(std::max(key.size(), sizeof hash), '\0');
  std::memcpy(twin_.data(), &hash, sizeof hash);
  return twin_;
}

// Zeros, which incr and decr accept. One byte past the limit stands for any
// size that the cache refuses.
std::string_view Player::Value(uint64_t size) {
  size = std::min(size, largest_value_ + 1);
  if (filler_.size() < size) filler_.resize(size, '0');
  return {filler_.data(), size};
}

}  // namespace slabcache::tools::replay
