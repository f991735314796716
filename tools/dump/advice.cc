#include "tools/dump/advice.h"

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace slabcache::tools::dump {
namespace {

using inspection::Capacity;
using inspection::kChunkAlignment;
using inspection::SizeCount;

// A change of settings takes a new cache, which a smaller gain does not repay.
constexpr double kSmallestGain = 0.01;
// Candidates closer than this are as good as each other, and the first stays.
constexpr double kTie = 0.001;

// Nearest the cache's own first, so that a tie changes least.
std::vector<double> GrowthFactors(double own) {
  std::vector<double> factors = {own};
  for (int percent = 101; percent <= 200; percent += percent < 130 ? 1 : 10) {
    factors.push_back(percent / 100.0);
  }
  std::ranges::sort(factors, {}, [own](double factor) {
    return std::pair(std::max(factor / own, own / factor), factor);
  });
  return factors;
}

// The first class is the only one that can be placed at will, so it is tried on
// the commonest sizes, and at steps through the smaller items.
std::set<uint32_t> MinChunkSizes(uint32_t own, std::span<const SizeCount> mix,
                                 uint64_t items) {
  std::set<uint32_t> sizes = {own};
  auto add = [&sizes](const SizeCount& bin) {
    if (bin.size > inspection::kMaxChunkSize) return;
    sizes.insert((bin.size + kChunkAlignment - 1) / kChunkAlignment *
                 kChunkAlignment);
  };
  std::vector<SizeCount> commonest(std::min<size_t>(mix.size(), 3));
  std::ranges::partial_sort_copy(mix, commonest, std::greater(),
                                 &SizeCount::items, &SizeCount::items);
  std::ranges::for_each(commonest, add);

  auto bin = mix.begin();
  uint64_t seen = bin->items;
  for (const double share : {0.0, 0.02, 0.1, 0.25, 0.5, 0.75, 1.0}) {
    while (seen < share * items) seen += (++bin)->items;
    add(*bin);
  }
  return sizes;
}

}  // namespace

std::optional<Advice> Advise(const Inspector& inspector, const Survey& survey) {
  const uint64_t items = survey.total.items;
  if (items == 0) return std::nullopt;
  std::vector<SizeCount> mix;
  for (const SizeHistogram::Bin& bin : survey.sizes.Bins()) {
    mix.push_back({bin.mean(), bin.items});
  }
  auto at_this_stage = [&](const Capacity& capacity) {
    return survey.total.evictions > items / 2 ? capacity.after_turnover
                                              : capacity.when_first_full;
  };

  const inspection::Settings& own = inspector.settings();
  const Capacity present = inspector.EstimateCapacity(mix);
  const uint64_t capacity = at_this_stage(present);
  const Advice unchanged = {own.growth_factor, own.min_chunk_size, capacity,
                            capacity};
  Advice best = unchanged;
  // Candidates compete on the first filling. Later, a rare class's page is
  // full, but of items that are older than they deserve to be.
  uint64_t best_score = present.when_first_full;
  const std::set<uint32_t> min_chunks =
      MinChunkSizes(own.min_chunk_size, mix, items);
  for (const double factor : GrowthFactors(own.growth_factor)) {
    for (const uint32_t min_chunk : min_chunks) {
      const std::optional<Capacity> candidate =
          inspector.EstimateCapacity(mix, factor, min_chunk);
      if (!candidate || candidate->when_first_full <= best_score * (1 + kTie)) {
        continue;
      }
      best_score = candidate->when_first_full;
      best = {factor, min_chunk, capacity, at_this_stage(*candidate)};
    }
  }
  return best.gain() >= kSmallestGain ? best : unchanged;
}

}  // namespace slabcache::tools::dump
