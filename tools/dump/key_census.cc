#include "tools/dump/key_census.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <tuple>
#include <utility>

namespace slabcache::tools::dump {
namespace {

using inspection::ChunkState;

// Enough for the smallest group that tools/keys/names.cc will name.
constexpr uint32_t kSampleSize = 8192;
constexpr size_t kLargestItems = 20;

keys::KeyGroups LearnGroups(const inspection::Inspector& inspector) {
  const std::vector<inspection::SampledKey> sample =
      inspector.SampleKeys(kSampleSize);
  std::vector<keys::Example> examples;
  examples.reserve(sample.size());
  for (const auto& [start, bytes] : sample) examples.push_back({start, bytes});
  return keys::KeyGroups(examples);
}

}  // namespace

KeyCensus::KeyCensus(const inspection::Inspector& inspector)
    : inspector_(inspector), groups_(LearnGroups(inspector)) {
  for (size_t group = 0; group < groups_.size(); ++group) {
    usage_.groups.push_back(
        {groups_.Pattern(group), groups_.IsRemainder(group)});
  }
}

void KeyCensus::AddPage(const inspection::PageInfo& page) {
  for (uint32_t position = 0; position < page.chunks.size(); ++position) {
    const inspection::ChunkInfo& chunk = page.chunks[position];
    if (!chunk.starts_item()) continue;
    GroupUsage& group = usage_.groups[groups_.GroupOf(chunk.key_start)];
    group.items += 1;
    group.bytes += chunk.item_bytes;
    if (chunk.state == ChunkState::kExpired) {
      group.expired_items += 1;
      continue;
    }
    if (chunk.ttl_ms == 0) {
      group.items_without_ttl += 1;
    } else {
      group.least_ttl_ms = std::min(group.least_ttl_ms, chunk.ttl_ms);
      group.greatest_ttl_ms = std::max(group.greatest_ttl_ms, chunk.ttl_ms);
      group.sum_of_ttls_ms += static_cast<double>(chunk.ttl_ms);
    }
    if (chunk.item_bytes > bytes_to_beat_) AddLargeItem(page, position);
  }
}

void KeyCensus::AddLargeItem(const inspection::PageInfo& page,
                             uint32_t position) {
  std::vector<LargeItem>& largest = usage_.largest;
  std::optional<std::string> key = inspector_.CopyKey(page, position);
  // An item that a writer moves may be met twice.
  if (!key || std::ranges::count(largest, *key, &LargeItem::key) > 0) return;
  const inspection::ChunkInfo& chunk = page.chunks[position];
  largest.insert(std::ranges::upper_bound(largest, chunk.item_bytes,
                                          std::greater(), &LargeItem::bytes),
                 {*std::move(key), chunk.item_bytes, chunk.ttl_ms});
  if (largest.size() > kLargestItems) largest.pop_back();
  if (largest.size() == kLargestItems) bytes_to_beat_ = largest.back().bytes;
}

KeyUsage KeyCensus::Finish() && {
  std::erase_if(usage_.groups,
                [](const GroupUsage& group) { return group.items == 0; });
  std::ranges::sort(usage_.groups, [](const auto& left, const auto& right) {
    return std::tie(right.bytes, left.pattern) <
           std::tie(left.bytes, right.pattern);
  });
  return std::move(usage_);
}

}  // namespace slabcache::tools::dump
