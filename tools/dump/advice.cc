#include "tools/dump/advice.h"

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "engine/memory/index_size.h"
#include "engine/storage/plan.h"

namespace slabcache::tools::dump {
namespace {

using Bins = std::span<const SizeHistogram::Bin>;

// A change of settings takes a new cache, which a smaller gain does not repay.
constexpr double kSmallestGain = 0.01;
// Candidates closer than this are as good as each other, and the first stays.
constexpr double kTie = 0.001;

// The overflow of an index whose buckets are as full as a full cache's.
constexpr double kOverflowPerBucket = 0.08;

// When a cache first fills, each class's last page is half empty on average.
// Once it has evicted for a while, those pages have filled too.
enum class Stage { kFirstFull, kTurnedOver };

// A mix of items in one layout of a cache.
class Model {
 public:
  Model(const internal::Settings& settings,
        const internal::SizeClasses& classes, Bins bins, uint64_t items)
      : settings_(settings) {
    const internal::Fitter fitter(
        classes,
        internal::Policy::ChunkPrefix(internal::PolicyKind(settings.eviction)));
    const size_t lead = internal::Item::kHeaderSize;
    std::vector<uint64_t> chunks(classes.table_size());
    for (const SizeHistogram::Bin& bin : bins) {
      const internal::Fit fit =
          fitter.FitFor(lead, bin.mean() - fitter.prefix() - lead);
      chunks[fit.id] += fit.chunks * bin.items;
    }
    for (ClassId id = 1; id <= classes.count(); ++id) {
      if (chunks[id] == 0) continue;
      const double per_item = static_cast<double>(chunks[id]) / items;
      chunks_per_item_ += per_item;
      pages_per_item_.push_back(per_item / classes[id].chunks_per_page);
    }
  }

  uint64_t Capacity(Stage stage) const {
    uint64_t fits = 1;
    uint64_t too_many = settings_.size() / internal::kMinChunkSize;
    while (too_many - fits > 1 + fits / 100'000) {
      const uint64_t middle = fits + (too_many - fits) / 2;
      (Fits(middle, stage) ? fits : too_many) = middle;
    }
    return fits;
  }

 private:
  static double WholePages(double pages) { return std::max(pages + 0.5, 1.0); }

  bool Fits(uint64_t items, Stage stage) const {
    const internal::Geometry& geometry = settings_.geometry;
    double pages = geometry.first_page;
    for (const double share : pages_per_item_) {
      pages += stage == Stage::kFirstFull ? WholePages(share * items)
                                          : share * items;
    }
    if (pages > geometry.page_count) return false;
    const double buckets =
        WantedBuckets(settings_, /*free_pages=*/0, chunks_per_item_ * items);
    const double index =
        buckets / (geometry.page_size / sizeof(internal::Bucket));
    return pages + WholePages(index) + WholePages(index * kOverflowPerBucket) <=
           geometry.page_count;
  }

  internal::Settings settings_;
  double chunks_per_item_ = 0;
  std::vector<double> pages_per_item_;  // For each class in use.
};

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
std::set<uint32_t> MinChunkSizes(uint32_t own, Bins bins, uint64_t items) {
  std::set<uint32_t> sizes = {own};
  auto add = [&sizes](const SizeHistogram::Bin& bin) {
    if (bin.mean() > internal::kMaxChunkSize) return;
    sizes.insert(internal::RoundUp(bin.mean(), internal::kChunkAlignment));
  };
  std::vector<SizeHistogram::Bin> commonest(std::min<size_t>(bins.size(), 3));
  std::ranges::partial_sort_copy(bins, commonest, std::greater(),
                                 &SizeHistogram::Bin::items,
                                 &SizeHistogram::Bin::items);
  std::ranges::for_each(commonest, add);

  auto bin = bins.begin();
  uint64_t seen = bin->items;
  for (const double share : {0.0, 0.02, 0.1, 0.25, 0.5, 0.75, 1.0}) {
    while (seen < share * items) seen += (++bin)->items;
    add(*bin);
  }
  return sizes;
}

}  // namespace

std::optional<Advice> Advise(const Core& core, const Survey& survey) {
  const std::vector<SizeHistogram::Bin> bins = survey.sizes.Bins();
  const uint64_t items = survey.total.items;
  if (items == 0) return std::nullopt;

  const internal::Settings& own = core.settings;
  const Stage stage = survey.total.evictions > items / 2 ? Stage::kTurnedOver
                                                         : Stage::kFirstFull;
  const Model present(own, core.classes(), bins, items);
  const uint64_t capacity = present.Capacity(stage);
  const Advice unchanged = {own.growth_factor, own.min_chunk_size, capacity,
                            capacity};
  Advice best = unchanged;
  // Candidates compete on the first filling. Later, a rare class's page is
  // full, but of items that are older than they deserve to be.
  uint64_t best_score = present.Capacity(Stage::kFirstFull);
  const std::set<uint32_t> min_chunks =
      MinChunkSizes(own.min_chunk_size, bins, items);
  for (const double factor : GrowthFactors(own.growth_factor)) {
    for (const uint32_t min_chunk : min_chunks) {
      const absl::StatusOr<internal::Plan> plan =
          internal::MakePlan({.memory_limit = own.memory_limit,
                              .growth_factor = factor,
                              .min_chunk_size = min_chunk,
                              .page_size = own.geometry.page_size,
                              .max_value_size = own.max_value_size,
                              .eviction = own.eviction});
      if (!plan.ok()) continue;
      const internal::SizeClasses classes(own.geometry.page_size,
                                          plan->chunk_sizes);
      const Model model(plan->settings, classes, bins, items);
      const uint64_t score = model.Capacity(Stage::kFirstFull);
      if (score <= best_score * (1 + kTie)) continue;
      best_score = score;
      best = {factor, min_chunk, capacity, model.Capacity(stage)};
    }
  }
  return best.gain() >= kSmallestGain ? best : unchanged;
}

}  // namespace slabcache::tools::dump
