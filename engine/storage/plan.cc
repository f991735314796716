#include "engine/storage/plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/items/fitter.h"
#include "engine/layout/runtime_layout.h"
#include "platform/bits.h"
#include "platform/process.h"
#include "slab/size_classes.h"

namespace slabcache::internal {
namespace {

constexpr uint64_t kDefaultLimit = 64 * kMiB;
constexpr uint64_t kSmallestLimit = kMiB;
constexpr uint64_t kLargestLimit = uint64_t{kChunkAlignment} << 32;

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

// One page of buckets, one of their overflow, and two for items.
constexpr uint32_t kIndexPages = 2;
constexpr uint32_t kFewestPages = kIndexPages + 2;

std::string Show(uint64_t size) {
  for (const auto& [unit, name] :
       {std::pair{kGiB, " GiB"}, {kMiB, " MiB"}, {kKiB, " KiB"}}) {
    if (size >= unit && size % unit == 0)
      return absl::StrCat(size / unit, name);
  }
  return absl::StrCat(size, " bytes");
}
std::string Show(double factor) { return absl::StrFormat("%.15g", factor); }
std::string Show(Eviction eviction) { return EvictionName(eviction); }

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
         table.journal.size == JournalSize(plan);
}

}  // namespace

absl::StatusOr<Plan> MakePlan(const Options& options) {
  const uint64_t limit = options.memory_limit.value_or(kDefaultLimit);
  if (limit < kSmallestLimit || limit > kLargestLimit) {
    return Refuse("-m", limit, Show(kSmallestLimit), " to ",
                  Show(kLargestLimit));
  }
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
    return Refuse("-n", min_chunk, "from ", Show(Item::kHeaderSize),
                  " (an item's header) to ", Show(max_chunk),
                  " (a page, and at most ", Show(uint64_t{kMaxChunkSize}), ")");
  }

  Plan plan = {.chunk_sizes = ChunkSizes(page_size, min_chunk, factor)};
  Settings& settings = plan.settings;
  settings = {.memory_limit = limit,
              .growth_factor = factor,
              .hash_seed = RandomNumber(),
              .min_chunk_size = static_cast<uint32_t>(min_chunk),
              .eviction = options.eviction.value_or(Eviction::kSegmented),
              .class_count = static_cast<uint32_t>(plan.chunk_sizes.size()),
              .geometry = {static_cast<uint32_t>(page_size),
                           static_cast<uint32_t>(limit / page_size)}};
  PlaceRegions(plan);
  const Geometry& geometry = settings.geometry;
  if (geometry.first_page + kFewestPages > geometry.page_count) {
    return Refuse("--page-size", page_size, "small enough that -m (",
                  Show(limit), ") holds ", kFewestPages,
                  " pages beside the cache's bookkeeping");
  }

  const SizeClasses classes(page_size, plan.chunk_sizes);
  const Fitter fitter(classes,
                      Policy::ChunkPrefix(PolicyKind(settings.eviction)));
  const uint64_t largest = std::min(
      limit / 2, fitter.LargestValueIn(geometry.page_count -
                                       geometry.first_page - kIndexPages));
  settings.max_value_size =
      options.max_value_size.value_or(std::min(kMiB, largest));
  if (settings.max_value_size == 0 || settings.max_value_size > largest) {
    return Refuse("-I", settings.max_value_size, "from 1 byte to ",
                  Show(largest), " when -m is ", Show(limit));
  }
  return plan;
}

bool IsSound(const Plan& plan) {
  const Settings& settings = plan.settings;
  const Geometry& geometry = settings.geometry;
  if (!IsPageSize(geometry.page_size) || geometry.page_count > kMostPages ||
      settings.memory_limit > kLargestLimit ||
      settings.memory_limit / geometry.page_size != geometry.page_count ||
      uint64_t{geometry.first_page} + kFewestPages > geometry.page_count ||
      settings.max_value_size > settings.memory_limit / 2 ||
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

absl::Status CheckAgreement(const Options& options, const Settings& settings) {
  absl::Status status;
  auto check = [&status]<typename T>(const char* option,
                                     const std::optional<T>& asked,
                                     Same<T> actual) {
    if (!status.ok() || asked.value_or(actual) == actual) return;
    status = absl::FailedPreconditionError(absl::StrCat(
        option, " is ", Show(*asked), ", but the file's is ", Show(actual),
        "; leave the option out, or use a new file"));
  };
  check("-m", options.memory_limit, settings.memory_limit);
  check("-f", options.growth_factor, settings.growth_factor);
  check("-n", options.min_chunk_size, settings.min_chunk_size);
  check("--page-size", options.page_size, settings.geometry.page_size);
  check("-I", options.max_value_size, settings.max_value_size);
  check("--eviction", options.eviction, settings.eviction);
  return status;
}

}  // namespace slabcache::internal
