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
// How many times over a cache evicts its size before it has found what to keep.
constexpr uint64_t kTurnoversToSettle = 4;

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
      if (stage_ != Stage::kWarm) AdvanceStage();
      warm_up_->Add(counts());
    }
    for (uint64_t i = 0; i < request.count; ++i) {
      if (Status status = PlayOne(request); !status) return status;
    }
  }
  score_.elapsed += std::chrono::steady_clock::now() - start;
  return {};
}

Score Player::score(double lost_share) const {
  const slabcache_statistics statistics = cache_.GetStatistics().value();
  Score score = score_;
  score.evictions = statistics.evictions;
  score.items = statistics.curr_items;
  const Counts all = counts();
  score.requests += all.reads - counts_.reads;
  score.reads = all.reads;
  // A cache whose earlier items were hardly read was as good as empty.
  score.was_warmed_up = warm_up_ && earlier_reads_ > all.reads / 1000;
  const Counts scored =
      score.was_warmed_up ? all - warm_up_->End(all.reads) : all;
  if (scored.reads <= 0) return score;
  auto scale = [&](int64_t count, uint64_t most) {
    const double share = Share(std::max<int64_t>(count, 0), scored.reads);
    return std::min<uint64_t>(
        std::llround(share * static_cast<double>(all.reads)), most);
  };
  score.hits = scale(scored.hits, score.reads);
  const int64_t lost =
      std::llround(lost_share * static_cast<double>(scored.reads));
  score.uncertain_hits = scale(scored.uncertain_hits + lost, score.hits);
  score.uncertain_misses =
      scale(scored.uncertain_misses + lost, score.reads - score.hits);
  return score;
}

void Player::AdvanceStage() {
  const slabcache_statistics statistics = *cache_.GetStatistics();
  if (statistics.evictions == 0) return;
  const bool has_settled =
      score_.eviction == Eviction::kLru ||
      statistics.evictions > kTurnoversToSettle * statistics.curr_items;
  stage_ = has_settled ? Stage::kWarm : Stage::kSettling;
}

// Whether a real cache like this one may hold items that the recorded cache had
// evicted before the recording began.
bool Player::MayHaveKeptEvictedItems() const {
  if (size_order_ == std::partial_ordering::unordered)
    return stage_ != Stage::kWarm;
  return stage_ == Stage::kFilling && std::is_gt(size_order_);
}

Counts Player::counts() const {
  const int64_t correction = std::max(hits_correction_, -counts_.hits);
  Counts corrected = counts_;
  corrected.reads += correction;
  corrected.hits += correction;
  return corrected;
}

// A key from a sample is cloned into as many keys as it stands for, so that the
// cache fills as the real one would. Only the key itself is scored, since a
// clone is new to the cache whenever the sample narrows.
Status Player::PlayOne(const Request& request) {
  const uint64_t keys = request.has_key() ? request.weight : 1;
  if (request.has_key()) score_.requests += request.weight;
  for (uint64_t number = 0; number < keys; ++number) {
    const uint64_t weight = number == 0 ? request.weight : 0;
    Status status = Perform(
        request, number == 0 ? request.key : CloneKey(request.key, number),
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
  const auto count = static_cast<int64_t>(weight);
  switch (request.operation) {
    case Operation::kGet:
      return Read(key, weight);
    case Operation::kGetOrSet:
      return ReadOrFill(request, key, weight);
    case Operation::kGetEarlierItem:
      earlier_reads_ += count;
      if (stage_ == Stage::kSettling) counts_.uncertain_misses += count;
      // A cache as large as the recorded one would have held the item too.
      if (stage_ == Stage::kFilling && cache_.Set(key, Value(size), {ttl}) &&
          !std::is_gteq(size_order_)) {
        counts_.uncertain_hits += count;
      }
      return ReadOrFill(request, key, weight);
    case Operation::kGetMaybeEvicted:
      earlier_reads_ += count;
      if (MayHaveKeptEvictedItems()) counts_.uncertain_misses += count;
      return Read(key, weight);
    case Operation::kGetMaybeInvalidated: {
      Status read = Read(key, weight);
      if (read) counts_.uncertain_hits += count;
      return read;
    }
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
      stage_ = Stage::kWarm;
      return cache_.FlushAll();
    case Operation::kEarlierItems:
      if (counts_.reads > 0) return {};  // Recordings were joined here.
      warm_up_.emplace();
      stage_ = Stage::kFilling;
      return {};
    case Operation::kSettings:
      if (key == EvictionName(score_.eviction))
        size_order_ = score_.memory_limit <=> request.weight;
      return {};
    case Operation::kMoreHits:
      hits_correction_ += count;
      return {};
    case Operation::kFewerHits:
      hits_correction_ -= count;
      return {};
  }
  return {};
}

Status Player::ReadOrFill(const Request& request, std::string_view key,
                          uint64_t weight) {
  Status read = Read(key, weight);
  if (read != SLABCACHE_NOT_FOUND || !fill_) return read;
  has_guessed_ |= request.fill_is_guess;
  return cache_.Set(key, Value(request.value_size),
                    {request.ttl, request.fill_is_guess ? kGuessFlag : 0});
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
  counts_.reads += static_cast<int64_t>(weight);
  if (code == SLABCACHE_OK) counts_.hits += static_cast<int64_t>(weight);
  return Status(code);
}

// Another key of about the same size.
std::string_view Player::CloneKey(std::string_view key, uint64_t number) {
  const uint64_t hash = std::hash<std::string_view>()(key) + number;
  cloned_key_.assign(std::max(key.size(), sizeof hash), '\0');
  std::memcpy(cloned_key_.data(), &hash, sizeof hash);
  return cloned_key_;
}

// Zeros, which incr and decr accept. One byte past the limit stands for any
// size that the cache refuses.
std::string_view Player::Value(uint64_t size) {
  size = std::min(size, largest_value_ + 1);
  if (filler_.size() < size) filler_.resize(size, '0');
  return {filler_.data(), size};
}

}  // namespace slabcache::tools::replay
