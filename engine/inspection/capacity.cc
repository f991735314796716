// Estimates how many items a layout holds. It is charged for everything: slack,
// each class's part-filled page, the index and the bookkeeping.
#include <algorithm>
#include <span>
#include <vector>

#include "engine/inspection/inspector.h"
#include "engine/inspection/read_only_cache.h"
#include "engine/memory/index_size.h"
#include "engine/storage/plan.h"

namespace slabcache::inspection {
namespace {

// The overflow of an index whose buckets are as full as a full cache's.
constexpr double kOverflowPerBucket = 0.08;

// A mix of items in one layout of a cache.
class Model {
 public:
  Model(const internal::Settings& settings, uint32_t usable_pages,
        const internal::SizeClasses& classes, std::span<const SizeCount> mix)
      : page_size_(settings.geometry.page_size), usable_pages_(usable_pages) {
    const internal::Fitter fitter(
        classes,
        internal::Policy::ChunkPrefix(internal::PolicyKind(settings.eviction)));
    const size_t lead = internal::Item::kHeaderSize;
    std::vector<uint64_t> chunks(classes.table_size());
    uint64_t all_items = 0;
    for (const auto& [size, items] : mix) {
      const internal::Fit fit =
          fitter.FitFor(lead, size - fitter.prefix() - lead);
      chunks[fit.id] += fit.chunks * items;
      all_items += items;
    }
    for (ClassId id = 1; id <= classes.count(); ++id) {
      if (chunks[id] == 0) continue;
      const double per_item = static_cast<double>(chunks[id]) / all_items;
      chunks_per_item_ += per_item;
      pages_per_item_.push_back(per_item / classes[id].chunks_per_page);
    }
  }

  Capacity Estimate() const {
    return {MostItems(LastPages::kHalfEmpty), MostItems(LastPages::kFull)};
  }

 private:
  enum class LastPages { kHalfEmpty, kFull };

  static double WholePages(double pages) { return std::max(pages + 0.5, 1.0); }

  uint64_t MostItems(LastPages last_pages) const {
    uint64_t fits = 1;
    uint64_t too_many = usable_pages_ * page_size_ / internal::kMinChunkSize;
    while (too_many - fits > 1 + fits / 100'000) {
      const uint64_t middle = fits + (too_many - fits) / 2;
      (Fits(middle, last_pages) ? fits : too_many) = middle;
    }
    return fits;
  }

  bool Fits(uint64_t items, LastPages last_pages) const {
    double pages = 0;
    for (const double share : pages_per_item_) {
      pages += last_pages == LastPages::kHalfEmpty ? WholePages(share * items)
                                                   : share * items;
    }
    if (pages > usable_pages_) return false;
    const double buckets = internal::WantedBuckets(
        usable_pages_ * page_size_, /*free_bytes=*/0, chunks_per_item_ * items);
    const double index = buckets * sizeof(internal::Bucket) / page_size_;
    return pages + WholePages(index) + WholePages(index * kOverflowPerBucket) <=
           usable_pages_;
  }

  uint64_t page_size_;
  uint64_t usable_pages_;
  double chunks_per_item_ = 0;
  std::vector<double> pages_per_item_;  // For each class in use.
};

}  // namespace

Capacity Inspector::EstimateCapacity(std::span<const SizeCount> mix) const {
  const Core& core = cache_->core();
  return Model(core.settings, settings_.usable_pages, core.classes(), mix)
      .Estimate();
}

std::optional<Capacity> Inspector::EstimateCapacity(
    std::span<const SizeCount> mix, double growth_factor,
    uint32_t min_chunk_size) const {
  const absl::StatusOr<internal::Plan> plan =
      internal::MakePlan({.memory_limit = settings_.memory_limit,
                          .growth_factor = growth_factor,
                          .min_chunk_size = min_chunk_size,
                          .page_size = settings_.page_size,
                          .max_value_size = settings_.max_value_size,
                          .eviction = settings_.eviction});
  if (!plan.ok()) return std::nullopt;
  const internal::SizeClasses classes(settings_.page_size, plan->chunk_sizes);
  const internal::Geometry& geometry = plan->settings.geometry;
  return Model(plan->settings, geometry.page_count - geometry.first_page,
               classes, mix)
      .Estimate();
}

}  // namespace slabcache::inspection
