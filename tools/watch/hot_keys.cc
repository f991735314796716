#include "tools/watch/hot_keys.h"

#include <algorithm>
#include <functional>
#include <span>

#include "slabcache/options.h"
#include "tools/common/escape.h"

namespace slabcache::tools::watch {
namespace {

// Some tens of thousands of keys. A key that has a thousandth of the calls is
// then never dropped, and to sort them does not hold up the listener for long.
constexpr size_t kMostBytes = 4 * kMiB;
constexpr size_t kBytesPerEntry = 96;

void SortHottestFirst(Ranking& ranking) {
  std::ranges::sort(ranking, [](const auto& one, const auto& other) {
    return one.second.total() != other.second.total()
               ? one.second.total() > other.second.total()
               : one.first < other.first;
  });
}

}  // namespace

Calls& Calls::operator+=(const Calls& other) {
  reads += other.reads;
  hits += other.hits;
  writes += other.writes;
  return *this;
}

void HotKeys::Add(const CacheEvent& event) {
  const auto [place, is_new] = keys_.try_emplace(std::string(event.key));
  Calls& calls = place->second;
  const bool is_hit = event.kind == SLABCACHE_EVENT_HIT;
  (is_hit || event.kind == SLABCACHE_EVENT_MISS ? calls.reads : calls.writes) +=
      event.weight;
  if (is_hit) calls.hits += event.weight;
  if (is_new) bytes_ += kBytesPerEntry + event.key.size();
  if (bytes_ > kMostBytes) DropColderHalf();
}

HotKeys::Rankings HotKeys::Finish(size_t most_keys) && {
  Rankings rankings;
  const std::vector<Counted> sorted = TakeSorted();
  LearnGroups(sorted);
  for (const auto& [key, calls] : sorted) {
    group_calls_[groups_->GroupOf(key)] += calls;
    if (rankings.keys.size() < most_keys)
      rankings.keys.emplace_back(EscapeForTerminal(key), calls);
  }
  for (size_t group = 0; group < group_calls_.size(); ++group) {
    if (group_calls_[group].total() > 0)
      rankings.groups.emplace_back(groups_->Pattern(group),
                                   group_calls_[group]);
  }
  SortHottestFirst(rankings.groups);
  return rankings;
}

std::vector<HotKeys::Counted> HotKeys::TakeSorted() {
  std::vector<Counted> sorted(keys_.begin(), keys_.end());
  keys_.clear();
  bytes_ = 0;
  SortHottestFirst(sorted);
  return sorted;
}

void HotKeys::LearnGroups(const std::vector<Counted>& sorted) {
  if (groups_) return;
  // The hottest keys stand for themselves, and a sample for the rest.
  constexpr size_t kEach = 2048;
  const size_t stride = sorted.size() / kEach + 1;
  std::vector<keys::Example> examples;
  for (size_t rank = 0; rank < sorted.size();) {
    const size_t step = rank < kEach ? 1 : stride;
    examples.push_back(
        {sorted[rank].first, step * sorted[rank].second.total()});
    rank += step;
  }
  group_calls_.resize(groups_.emplace(examples).size());
}

void HotKeys::DropColderHalf() {
  std::vector<Counted> sorted = TakeSorted();
  LearnGroups(sorted);
  for (auto& [key, calls] : sorted) {
    if (bytes_ < kMostBytes / 2) {
      bytes_ += kBytesPerEntry + key.size();
      keys_.emplace(std::move(key), calls);
    } else {
      group_calls_[groups_->GroupOf(key)] += calls;
    }
  }
}

}  // namespace slabcache::tools::watch
