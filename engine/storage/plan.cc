#include "engine/storage/plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/items/fitter.h"
#include "engine/layout/runtime_layout.h"
#include "engine/status_macros.h"
#include "platform/bits.h"
#include "platform/process.h"
#include "slab/size_classes.h"

namespace slabcache::internal {
namespace {

constexpr uint64_t kDefaultLimit = 64 * kMiB;

// The slack in chunks grows with it, and that in part-filled pages shrinks.
// The smallest caches have so few pages that the second matters more.
constexpr double kDefaultGrowthFactor = 1.08;
constexpr double kGrowthFactorBelow2MiB = 1.125;
constexpr uint64_t kDefaultMinChunk = 48;

// Each class leaves half a page unused, so pages should be many.
constexpr uint64_t kUsualPageCount = 1024;
constexpr uint64_t kSmallestUsualPage = 8 * kKiB;
constexpr uint64_t kSmallestPage = 4 * kKiB;
constexpr uint64_t kLargestPage = kMiB;
constexpr uint64_t kMostPages = 1 << 20;

std::string Show(uint64_t size) {
  for (const auto& [unit, name] :
       {std::pair{kGiB, " GiB"}, {kMiB, " MiB"}, {kKiB, " KiB"}}) {
    if (size >= unit && size % unit == 0)
      return absl::StrCat(size / unit, name);
  }
  return absl::StrCat(size, " bytes");
}
std::string Show(double factor) { return absl::StrFormat("%.15g", factor); }

template <typename Value, typename... Parts>
absl::Status Refuse(const char* option, Value value, const Parts&... reason) {
  return absl::InvalidArgumentError(
      absl::StrCat(option, " is ", Show(value), ", but must be ", reason...));
}

bool IsPageSize(uint64_t size) {
  return std::has_single_bit(size) && size >= kSmallestPage &&
         size <= kLargestPage;
}

// Where the chunk sizes end.
uint64_t HeaderEnd(const Plan& plan) {
  return sizeof(Header) + plan.chunk_sizes.size() * sizeof(uint32_t);
}

uint64_t PageRecordsSize(const Plan& plan) {
  return uint64_t{plan.settings.geometry.page_count} * sizeof(PageRecord);
}

uint64_t JournalSize(const Plan& plan) {
  return plan.settings.eviction == Eviction::kNone
             ? sizeof(JournalRecord) + plan.chunk_sizes.back()
             : 0;
}

// Puts the regions one after another, and the first page of items after them.
void PlaceRegions(Plan& plan) {
  RegionTable& regions = plan.regions;
  Geometry& geometry = plan.settings.geometry;
  regions.page_records = {RoundUp(HeaderEnd(plan), kCacheLine),
                          PageRecordsSize(plan)};
  regions.journal = {RoundUp(regions.page_records.end(), kCacheLine),
                     JournalSize(plan)};
  const uint64_t start = RoundUp(regions.journal.end(), kCacheLine);
  const uint64_t end =
      RoundUp(start + RuntimeLayout(plan).size, geometry.page_size);
  regions.runtime = {start, end - start};
  geometry.first_page = end / geometry.page_size;
}

uint64_t LargestValue(const Plan& plan, uint64_t limit, uint32_t usable_pages) {
  const SizeClasses classes(plan.settings.geometry.page_size, plan.chunk_sizes);
  const Fitter fitter(classes,
                      Policy::ChunkPrefix(PolicyKind(plan.settings.eviction)));
  return std::min(limit / 2, fitter.LargestValueIn(usable_pages - kIndexPages));
}

// The plan with more pages after a gap, and its tables after those.
Plan WithPagesAdded(Plan plan, uint32_t pages) {
  Geometry& geometry = plan.settings.geometry;
  RegionTable& regions = plan.regions;
  const uint64_t given_back =
      regions.runtime.size - RuntimeLayout(plan).kept_size;
  geometry.page_count = FirstPageAfter(plan) + pages;
  regions.page_records = {plan.settings.size(), PageRecordsSize(plan)};
  regions.runtime = {RoundUp(regions.page_records.end(), kCacheLine),
                     RuntimeLayout(plan).size};
  plan.sizing.end_page = geometry.page_count;
  plan.sizing.capacity += uint64_t{pages} * geometry.page_size +
                          regions.page_records.size + regions.runtime.size -
                          given_back;
  return plan;
}

bool AreRegionsSound(const Plan& plan) {
  const RegionTable& table = plan.regions;
  const Geometry& geometry = plan.settings.geometry;
  const uint64_t items_start =
      uint64_t{geometry.first_page} * geometry.page_size;
  std::array regions = {
      table.page_records, table.journal, table.runtime,
      Region{items_start, plan.settings.size() - items_start}};
  std::ranges::sort(regions, {}, &Region::offset);
  uint64_t end = HeaderEnd(plan);
  for (const Region& region : regions) {
    if (region.offset % kCacheLine != 0 ||
        std::max(region.offset, region.size) > 2 * kLargestLimit) {
      return false;
    }
    if (region.size == 0) continue;
    if (region.offset < end) return false;
    end = region.end();
  }
  return table.page_records.size == PageRecordsSize(plan) &&
         table.journal.size == JournalSize(plan) &&
         (table.journal.size == 0 || table.journal.end() <= items_start);
}

}  // namespace

absl::Status CheckLimit(uint64_t limit) {
  if (limit >= kSmallestLimit && limit <= kLargestLimit)
    return absl::OkStatus();
  return Refuse("-m", limit, Show(kSmallestLimit), " to ", Show(kLargestLimit));
}

absl::Status RefuseLimitBelow(uint64_t least, uint64_t limit) {
  return Refuse("-m", limit, "at least ", Show(RoundUp(least, kMiB)),
                " while the cache is in use, since it keeps the size of its "
                "pages and tables");
}

absl::StatusOr<Plan> MakePlan(const Options& options) {
  const uint64_t limit = options.memory_limit.value_or(kDefaultLimit);
  SLABCACHE_RETURN_IF_ERROR(CheckLimit(limit));
  const double factor = options.growth_factor.value_or(
      limit < 2 * kMiB ? kGrowthFactorBelow2MiB : kDefaultGrowthFactor);
  if (!(factor > 1) || std::isinf(factor)) {
    return Refuse("-f", factor, "a finite number above 1");
  }
  const uint64_t page_size = options.page_size.value_or(
      std::clamp(std::bit_floor(limit / kUsualPageCount), kSmallestUsualPage,
                 kLargestPage));
  if (!IsPageSize(page_size)) {
    return Refuse("--page-size", page_size, "a power of two from ",
                  Show(kSmallestPage), " to ", Show(kLargestPage));
  }
  if (limit / page_size > kMostPages) {
    return Refuse("--page-size", page_size, "large enough that -m is at most ",
                  kMostPages, " pages");
  }
  const uint64_t min_chunk = options.min_chunk_size.value_or(kDefaultMinChunk);
  const uint64_t max_chunk = std::min<uint64_t>(page_size, kMaxChunkSize);
  if (min_chunk < Item::kHeaderSize || min_chunk > max_chunk) {
    return Refuse("-n", min_chunk, "from ", Show(uint64_t{Item::kHeaderSize}),
                  " (an item's header) to ", Show(max_chunk),
                  " (a page, and at most ", Show(uint64_t{kMaxChunkSize}), ")");
  }

  Plan plan = {.chunk_sizes = ChunkSizes(page_size, min_chunk, factor)};
  Settings& settings = plan.settings;
  settings = {.growth_factor = factor,
              .hash_seed = RandomNumber(),
              .min_chunk_size = static_cast<uint32_t>(min_chunk),
              .eviction = options.eviction.value_or(Eviction::kSegmented),
              .class_count = static_cast<uint16_t>(plan.chunk_sizes.size()),
              .processors = CountProcessors(),
              .geometry = {static_cast<uint32_t>(page_size),
                           static_cast<uint32_t>(limit / page_size)}};
  PlaceRegions(plan);
  const Geometry& geometry = settings.geometry;
  if (geometry.first_page + kFewestPages > geometry.page_count) {
    return Refuse("--page-size", page_size, "small enough that -m (",
                  Show(limit), ") holds ", kFewestPages,
                  " pages beside the cache's bookkeeping");
  }

  const uint32_t usable_pages = geometry.page_count - geometry.first_page;
  const uint64_t largest = LargestValue(plan, limit, usable_pages);
  if (options.max_value_size.value_or(1) - 1 >= largest) {
    return Refuse("-I", *options.max_value_size, "from 1 byte to ",
                  Show(largest), " when -m is ", Show(limit));
  }
  plan.sizing = {settings.size(), options.max_value_size.value_or(0),
                 static_cast<uint32_t>(options.page_size.value_or(0)),
                 geometry.page_count};
  SetLimits(plan, limit, usable_pages);
  return plan;
}

absl::StatusOr<Plan> MakePlan(const Options& options, const Plan& present) {
  Options merged = options;
  merged.memory_limit =
      options.memory_limit.value_or(present.limits.memory_limit);
  merged.eviction = options.eviction.value_or(present.settings.eviction);
  uint64_t page_size = present.sizing.chosen_page_size;
  if (!options.memory_limit) {
    // A resize may have left a limit that these two no longer suit.
    if (options.max_value_size > 0) merged.max_value_size.reset();
    if (!MakePlan(merged).ok() && IsPageSize(options.page_size.value_or(0)))
      merged.page_size.reset();
    page_size = present.settings.geometry.page_size;
  }
  SLABCACHE_ASSIGN_OR_RETURN(Plan plan, MakePlan(merged));
  // A setting of the file that does not suit the others yields to its default.
  auto inherit = [&]<typename T>(std::optional<T>& option, Same<T> value) {
    if (option || value == 0) return;
    option = value;
    if (absl::StatusOr<Plan> next = MakePlan(merged); next.ok()) {
      plan = *std::move(next);
    } else {
      option.reset();
    }
  };
  inherit(merged.page_size, page_size);
  inherit(merged.growth_factor, present.settings.growth_factor);
  inherit(merged.min_chunk_size, present.settings.min_chunk_size);
  if (!options.page_size && present.sizing.chosen_page_size == 0)
    plan.sizing.chosen_page_size = 0;
  // Long keys and tags are stored with their hashes.
  plan.settings.hash_seed = present.settings.hash_seed;
  plan.sizing.chosen_max_value_size =
      options.max_value_size.value_or(present.sizing.chosen_max_value_size);
  const Geometry& geometry = plan.settings.geometry;
  SetLimits(plan, *merged.memory_limit,
            geometry.page_count - geometry.first_page);
  return plan;
}

void SetLimits(Plan& plan, uint64_t limit, uint32_t usable_pages) {
  const uint64_t chosen = plan.sizing.chosen_max_value_size;
  plan.limits = {limit,
                 std::min(chosen != 0 ? chosen : std::max(kMiB, limit / 8),
                          LargestValue(plan, limit, usable_pages))};
}

PageId FirstPageAfter(const Plan& plan) {
  const uint64_t page_size = plan.settings.geometry.page_size;
  return RoundUp(plan.mapped_size(), page_size) / page_size;
}

std::optional<Plan> EnlargedPlan(const Plan& plan, uint64_t limit) {
  const int64_t most_pages = kLargestLimit / plan.settings.geometry.page_size;
  int64_t fits = 0;
  for (int64_t too_many = most_pages - FirstPageAfter(plan) + 1;
       too_many - fits > 1;) {
    const int64_t middle = std::midpoint(fits, too_many);
    (WithPagesAdded(plan, middle).sizing.capacity <= limit ? fits : too_many) =
        middle;
  }
  if (fits == 0) return std::nullopt;
  return WithPagesAdded(plan, fits);
}

Budget::Budget(const Plan& plan, uint32_t all_pages)
    : capacity_(static_cast<int64_t>(plan.sizing.capacity)),
      all_pages_(all_pages) {
  const RuntimeLayout layout(plan);
  const Geometry& geometry = plan.settings.geometry;
  const uint64_t marks =
      (layout.size - layout.marks_offset) / geometry.page_count;
  page_cost_ = static_cast<int64_t>(geometry.page_size + marks);
}

uint64_t Budget::MemoryWith(uint32_t pages) const {
  return std::max<int64_t>(capacity_ - (all_pages_ - pages) * page_cost_, 0);
}

uint32_t Budget::PagesWithin(uint64_t limit) const {
  const int64_t excess = std::max<int64_t>(capacity_ - limit, 0);
  return std::max<int64_t>(all_pages_ - (excess + page_cost_ - 1) / page_cost_,
                           0);
}

bool IsSound(const Plan& plan) {
  const Settings& settings = plan.settings;
  const Geometry& geometry = settings.geometry;
  if (!IsPageSize(geometry.page_size) || settings.size() > kLargestLimit ||
      !CheckLimit(plan.limits.memory_limit).ok() ||
      plan.limits.max_value_size > plan.limits.memory_limit / 2 ||
      plan.sizing.capacity > 2 * kLargestLimit ||
      plan.sizing.end_page > geometry.page_count ||
      uint64_t{geometry.first_page} + kFewestPages > plan.sizing.end_page ||
      settings.eviction > Eviction::kNone ||
      !AreChunkSizes(geometry.page_size, plan.chunk_sizes)) {
    return false;
  }
  return AreRegionsSound(plan);
}

bool EnlargeRuntimeRegion(Plan& plan) {
  const uint64_t size = RuntimeLayout(plan).size;
  if (plan.regions.runtime.size >= size) return false;
  plan.regions.runtime = {};
  plan.regions.runtime = {RoundUp(plan.file_size(), kCacheLine), size};
  return true;
}

}  // namespace slabcache::internal
