// Opening, and what can be said of a cache without reading its pages.
#include "engine/inspection/inspector.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/inspection/read_only_cache.h"
#include "engine/layout/tally.h"
#include "engine/status_macros.h"

namespace slabcache::inspection {
namespace {

static_assert(kNoClass == internal::kNoClass &&
              kChunkAlignment == internal::kChunkAlignment &&
              kMaxChunkSize == internal::kMaxChunkSize);

Settings SettingsOf(const ReadOnlyCache& cache) {
  const Core& core = cache.core();
  const internal::Limits& limits = cache.plan().limits;
  const internal::Settings& stored = core.settings;
  Settings settings = {.memory_limit = limits.memory_limit,
                       .growth_factor = stored.growth_factor,
                       .min_chunk_size = stored.min_chunk_size,
                       .max_value_size = limits.max_value_size,
                       .eviction = stored.eviction,
                       .page_size = stored.geometry.page_size,
                       .page_count = cache.plan().sizing.end_page,
                       .usable_pages = cache.CountUsablePages(),
                       .chunk_prefix = core.items.prefix()};
  for (ClassId id = kNoClass; id <= core.classes().count(); ++id) {
    settings.classes.push_back(
        {core.classes()[id].chunk_size, core.classes()[id].chunks_per_page});
  }
  return settings;
}

}  // namespace

absl::StatusOr<Inspector> Inspector::Open(const std::string& path) {
  SLABCACHE_ASSIGN_OR_RETURN(std::unique_ptr<const ReadOnlyCache> cache,
                             ReadOnlyCache::Open(path));
  return Inspector(std::move(cache));
}

Inspector::Inspector(std::unique_ptr<const ReadOnlyCache> cache)
    : cache_(std::move(cache)), settings_(SettingsOf(*cache_)) {}
Inspector::Inspector(Inspector&&) noexcept = default;
Inspector& Inspector::operator=(Inspector&&) noexcept = default;
Inspector::~Inspector() = default;

Condition Inspector::condition() const { return cache_->condition(); }

std::optional<Counters> Inspector::ReadCounters() const {
  using internal::ClassCounter;
  if (!cache_->has_runtime()) return std::nullopt;
  const Core& core = cache_->core();
  const internal::Tally tally = AddUp(core);
  Counters counters = {tally.get_misses, tally.eviction_age_ms,
                       std::vector<metrics::Figures>(settings_.classes.size())};
  for (ClassId id = 0; id < tally.classes.size(); ++id) {
    const internal::ClassTally& counts = tally.classes[id];
    metrics::Figures& sum =
        counters.classes[core.classes().HoldsItems(id) ? id : kNoClass];
    sum.hits += counts.get_hits;
    sum.stores += counts.counters[ClassCounter::kStore];
    sum.evictions += counts.counters[ClassCounter::kEviction];
    sum.reclaimed += counts.counters[ClassCounter::kReclaim];
    sum.refusals += counts.counters[ClassCounter::kOutOfMemory];
  }
  return counters;
}

std::optional<uint64_t> Inspector::MillisecondsUntilFlush() const {
  const internal::Time flush_at =
      internal::Load(cache_->core().header().flush_at);
  if (flush_at >= internal::kNever || flush_at <= cache_->now())
    return std::nullopt;
  return flush_at - cache_->now();
}

Recoveries Inspector::ReadRecoveries() const {
  const Core& core = cache_->core();
  std::vector<internal::Recovery> log;
  if (cache_->has_runtime()) log = core.recovery_log.Latest();
  // A recovery is counted before it is logged, so only a damaged log is longer.
  Recoveries recoveries = {internal::Load(core.header().recoveries)};
  for (; !log.empty() && recoveries.latest.size() < recoveries.count;
       log.pop_back()) {
    const internal::Recovery& entry = log.back();
    recoveries.latest.push_back(
        {entry.unix_ms, entry.reason,
         entry.line != 0 ? absl::StrCat(entry.file.data(), ":", entry.line)
                         : ""});
  }
  return recoveries;
}

}  // namespace slabcache::inspection
